"""Finds a Minari dataset, and reads what it says about itself.

A dataset is data. Minari would make the env that one names, and so import any module, to learn
spaces that its metadata lacks. Such a dataset is refused here, and that env is never made.
"""

import contextlib
import functools
import hashlib
import importlib.util
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from settings import UsageError
from utils.run_folder.layout import user_path
from utils.system import files

METADATA = "metadata.json"
# An entry of ours in the metadata: each Atari screen is the brighter of a step's last two frames.
MAX_POOLED = "max_pooled"
_ID = re.compile(r"(?:[-\w]{2,}/)*[-\w]+?(-v\d+)?")


def is_path(name: str) -> bool:
    return not _ID.fullmatch(name.strip())


def normalized(name: str) -> str:
    """One spelling for --dataset, which means the same from any working folder."""
    if match := _ID.fullmatch(name := name.strip()):
        return name if match[1] else f"{name}-v0"
    root = user_path(name).resolve()
    return str(root.parent if (root / METADATA).is_file() else root)


def locate(name: str) -> tuple[str, Path]:
    """The id and the folder of --dataset, which is an id in Minari's own folder, or a path."""
    if not all(map(importlib.util.find_spec, ("minari", "pyarrow"))):
        raise UsageError("datasets need an extra: pip install -r requirements-minari.txt")
    from minari.storage.datasets_root_dir import get_dataset_path

    if not is_path(name := normalized(name)):
        return name, get_dataset_path(name)
    root = Path(name)
    stem = re.sub(r"[^-\w]", "_", root.name) or "dataset"
    return stem if re.search(r".-v\d+$", stem) else f"{stem}-v0", root


@dataclass(frozen=True)
class Dataset:
    name: str  # As the user gave it.
    storage: Any  # Minari's.
    metadata: dict[str, Any]
    episodes: int
    steps: int

    @classmethod
    def open(cls, name: str) -> Self:
        """Reads no episode."""
        root = locate(name)[1]
        if not (root / "data" / METADATA).is_file():
            fetch = "" if is_path(name) else f", or `minari download {name}` fetches one"
            raise UsageError(
                f"there is no dataset at {root}; --mode=record makes one{fetch}"
                + "; write a folder's path with ./ before it" * bool(fetch)
            )
        from minari.dataset.minari_storage import MinariStorage

        metadata = files.read_json(root / "data" / METADATA)
        if missing := {"observation_space", "action_space"} - metadata.keys():
            raise UsageError(f"the dataset {name} does not state its {min(missing)}")
        with reading(f"the metadata of {name}"):
            episodes, steps = int(metadata["total_episodes"]), int(metadata["total_steps"])
            if not 0 <= episodes <= steps:
                raise ValueError(f"it counts {episodes} episodes and {steps} steps")
            return cls(name, MinariStorage.read(root / "data"), metadata, episodes, steps)

    @property
    def rows(self) -> int:
        """In a frame store, where an episode also has a row for its first observation."""
        return self.steps + self.episodes

    @functools.cached_property
    def env_spec(self) -> dict[str, Any]:
        """Gymnasium's description of the env that it was recorded on; empty if there is none."""
        with reading(f"the metadata of {self.name}"):
            spec = dict(json.loads(self.metadata.get("env_spec") or "{}"))
            return spec and {
                "id": str(spec["id"]),
                "kwargs": dict(spec.get("kwargs") or {}),
                "wrappers": [dict(x) for x in spec.get("additional_wrappers") or ()],
            }

    def longest_episode(self) -> int:
        lengths: list[int] = []
        metadata = self.storage.get_episode_metadata(range(self.episodes))
        with contextlib.closing(metadata):  # It is a generator, and holds the file open.
            for index in range(self.episodes):
                with reading(f"episode {index} of {self.name}"):
                    lengths.append(int(next(metadata)["total_steps"]))
        return max(lengths, default=0)

    def digest(self) -> str:
        """Of its episodes' files, wherever they lie. Notes on the episodes are left out."""
        folder = self.storage.data_path
        paths = [
            path
            for path in sorted(folder.rglob("*"))
            if path.is_file() and path.name != METADATA and not path.name.startswith(".")
        ]
        stamps = tuple((x, x.stat().st_mtime_ns, x.stat().st_size) for x in paths)
        return f"{self.episodes}-{_digest(stamps)}"


@functools.lru_cache(maxsize=8)  # A sweep plans many runs on one dataset.
def _digest(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, *_ in stamps:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """A damaged file makes Minari, h5py, Arrow and Pillow raise errors of every kind."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        reason = f"it lacks {reason}" if isinstance(error, KeyError) else reason
        raise UsageError(f"{what} cannot be used: {reason or type(error).__name__}") from None
