"""Writes that survive a kill or a power cut: whole, or not at all."""

import contextlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from settings import UsageError

PARTIAL = ".partial"


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from None
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes a rename durable. Windows and some network file systems cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_json(path: Path, value: Any, durable: bool = True) -> None:
    write_atomically(path, (json.dumps(value, indent=2) + "\n").encode(), durable)


def read_json(path: Path) -> dict[str, Any]:
    """Accepts the encodings that editors save in."""
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}") from None
    if not isinstance(value, dict):
        raise UsageError(f"{path} is damaged: it holds no JSON object")
    return value


def names_in(folder: Path) -> list[str]:
    """Sorted; none if the folder is missing."""
    return sorted(os.listdir(folder)) if folder.is_dir() else []


def remove_partial_files(folder: Path) -> None:
    """What killed writers left. Only for a folder that nobody else writes to."""
    for name in names_in(folder):
        if name.endswith(PARTIAL):
            (folder / name).unlink(missing_ok=True)


def unused_path(path: Path) -> Path:
    candidate, copy = path, 1
    while candidate.exists():
        copy += 1
        candidate = path.with_stem(f"{path.stem}-{copy}")
    return candidate
