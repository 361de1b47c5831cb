"""Finds the files of someone else's Saver checkpoint. Its .meta graph is never opened."""

import re
from pathlib import Path

from settings import UsageError
from utils.system import files

MAX_BYTES = 2**31
_SUFFIX = re.compile(r"\.(meta|index|data-\d+-of-\d+)$")
_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")  # Ends a single-file checkpoint and an index.


def read_files(path: Path) -> tuple[Path, dict[str, bytes]]:
    """The prefix and its files by suffix. `path` is the prefix, any of its files, or its folder."""
    if path.name == "checkpoint" and path.is_file() and not _is_table(path):
        path = path.parent
    prefix = _newest_in(path) if path.is_dir() else path.with_name(_SUFFIX.sub("", path.name))
    parts = _parts(prefix)
    if not parts:
        raise UsageError(f"--checkpoint: {path} is not a TensorFlow Saver checkpoint or Keras file")
    if sum(part.stat().st_size for part in parts) > MAX_BYTES:
        raise UsageError(f"--checkpoint: {prefix} is larger than the limit of 2 GiB")
    return prefix, {part.name.removeprefix(prefix.name): part.read_bytes() for part in parts}


def natural(name: str) -> list[str]:
    """A sort key for automatic names: Variable, Variable_1, ..., Variable_10."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _parts(prefix: Path) -> list[Path]:
    index = prefix.with_name(f"{prefix.name}.index")
    if not _is_table(index):
        return [prefix] if _is_table(prefix) else []
    names = files.names_in(prefix.parent)
    shards = [prefix.parent / name for name in names if name.startswith(f"{prefix.name}.data-")]
    if not shards:
        raise UsageError(f"--checkpoint: {index} has no .data file beside it")
    return [index, *shards]


def _newest_in(folder: Path) -> Path:
    """The one that the `checkpoint` file names, wherever that was written, or the highest step."""
    names = {
        name.removesuffix(".index") for name in files.names_in(folder) if _is_table(folder / name)
    }
    if not names:
        raise UsageError(
            f"--checkpoint: {folder} holds no TensorFlow Saver checkpoint or Keras file"
        )
    if (folder / "checkpoint").is_file():
        text = (folder / "checkpoint").read_text(errors="replace")
        named = re.search(r'\bmodel_checkpoint_path: *"(?:.*[/\\])?(.+)"', text)
        if named and named[1] in names:
            return folder / named[1]
    if len({re.sub(r"-\d+$", "", name) for name in names}) > 1:
        raise UsageError(
            f"--checkpoint: {folder} holds several; pick one of {', '.join(sorted(names))}"
        )
    return folder / max(names, key=lambda name: (len(name), name))


def _is_table(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < len(_TABLE_MAGIC):
        return False
    with path.open("rb") as file:
        file.seek(-len(_TABLE_MAGIC), 2)
        return file.read() == _TABLE_MAGIC
