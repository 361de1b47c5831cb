"""Which runs are this user's own, and what any other may not do.

A run that the user has created or trained on this machine is recorded outside the run, with the
settings that name code. The record holds for that very folder, also once it is renamed. A copy is
somebody else's run until it is trained or trusted.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import RunFolder, path_within


def is_own(folder: RunFolder, identity: object) -> bool:
    return any(map(os.path.exists, _markers(folder, identity)))


def claim(folder: RunFolder, identity: object) -> None:
    try:
        for marker in _markers(folder, identity):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    except OSError as error:  # As in a job with no home folder.
        console.warn(f"the run is not recorded as yours: {error.filename}: {error.strerror}")


def check_contained(folder: RunFolder, identity: object) -> None:
    """Nothing reads or writes somebody else's run before this has passed it."""
    if is_own(folder, identity):
        return
    for link in outward_links(folder.root):
        trust = console.command("--mode=trust", f"--run_dir={folder.root}")
        raise UsageError(
            f"{link} leads out of the run's folder, and the run is not recorded as yours; remove "
            f"that link or, if you made it, run: {trust}"
        )


def outward_links(root: Path, within: str | None = None) -> Iterator[Path]:
    """Symbolic links to places outside `root`, and special files such as devices."""
    with contextlib.suppress(FileNotFoundError), os.scandir(within or root) as entries:
        for entry in entries:
            if entry.is_symlink() or getattr(entry, "is_junction", bool)():
                if path_within(Path(os.path.realpath(entry.path)), root) is None:
                    yield Path(entry.path)
            elif entry.is_dir():
                yield from outward_links(root, entry.path)
            elif not entry.is_file():
                yield Path(entry.path)


def _markers(folder: RunFolder, identity: object) -> Iterator[Path]:
    """One for the folder's path, and one for its number on the disk, which a renaming keeps."""
    home, found = platformdirs.user_data_path("qarcade") / "own-runs", folder.root.stat()
    for place in (os.path.realpath(folder.root), [found.st_dev, found.st_ino]):
        yield home / hashlib.sha256(json.dumps([place, identity]).encode()).hexdigest()
