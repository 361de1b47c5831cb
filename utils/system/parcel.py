"""Source code on its way to another machine, so that a node needs no checkout.

This module is sent to Ray's nodes by value, so it imports only the standard library.
"""

import contextlib
import os
import pickle
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The folder of the user's modules, where that is not the current one.
MODULES_VARIABLE = "QARCADE_MODULES"
Files = dict[str, bytes]  # By their paths within a folder that Python imports from.


@dataclass(frozen=True)
class Parcel:
    ours: Files
    users: dict[str, Files]  # By the sender's path of each folder.
    current_folder: str

    def unpack(self, target: str) -> tuple[list[str], str]:
        """Returns the folders to import from, and the one that stands for the current folder.

        A user's folder that is here too, with the same code, is used itself: it may hold data."""
        folders = {
            folder: folder if _holds(folder, files) else _write(Path(target, str(index)), files)
            for index, (folder, files) in enumerate(self.users.items())
        }
        home = folders.pop(self.current_folder, "")
        return [_write(Path(target, "qarcade"), self.ours), *folders.values()], home


class Host:
    """A Ray actor that unpacks a parcel, and then holds one object of the code in it."""

    def unpack(self, parcel: Parcel) -> None:
        self._code = tempfile.TemporaryDirectory(prefix="qarcade-")
        folders, home = parcel.unpack(self._code.name)
        # Ray has added the sender's folders, where this machine may have other versions.
        others = [x for x in sys.path if x not in (*parcel.users, parcel.current_folder)]
        sys.path[:] = [*folders, *others, *filter(None, [home])]
        os.environ[MODULES_VARIABLE] = home
        with contextlib.suppress(OSError):
            os.chdir(parcel.current_folder)

    def make(self, pickled_factory: bytes) -> None:
        self._held = pickle.loads(pickled_factory)()

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._held, method)(*arguments)

    def close(self) -> None:
        if hasattr(self, "_held"):
            self._held.close()
        self._code.cleanup()


def _holds(folder: str, files: Files) -> bool:
    try:
        return all(Path(folder, name).read_bytes() == data for name, data in files.items())
    except OSError:
        return False


def _write(folder: Path, files: Files) -> str:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return str(folder)
