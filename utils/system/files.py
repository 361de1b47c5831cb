"""Writes that survive a kill or a power cut: whole, or not at all."""

import contextlib
import errno
import json
import os
import re
import socket
import time
import uuid
import zlib
from pathlib import Path
from typing import Any

import psutil

from settings import UsageError

PARTIAL = ".partial"
_HOST = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_PARTIAL_NAME = re.compile(rf"\.(?:(\w+)-(\d{{1,9}})-)?[0-9a-f]{{32}}\{PARTIAL}")
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5)
_ABANDONED_SECONDS = 3600


def write_atomically(path: Path, data: bytes, durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.parent)
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
    if durable:
        sync_folder(path.parent)


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while any reader has the file open, which is usually for a moment."""
    for seconds in _RETRY_SECONDS:
        with contextlib.suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(seconds)
    partial.replace(path)


def partial_path(folder: Path) -> Path:
    """A name for a file until it is whole. It tells whose it is, should that process be killed."""
    return folder / f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex}{PARTIAL}"


def check_writable(path: Path) -> None:
    """Raises what writing `path` would. It makes the folder."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    probe = partial_path(path.parent)
    probe.touch()
    probe.unlink()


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
        if _PARTIAL_NAME.fullmatch(name):
            (folder / name).unlink(missing_ok=True)


def remove_abandoned_files(root: Path) -> None:
    """The same, at any depth, in a folder where a live process may be writing a video."""
    for path in root.rglob(f".*{PARTIAL}"):
        if not (owner := _PARTIAL_NAME.fullmatch(path.name)):
            continue
        with contextlib.suppress(OSError):
            if owner[1] == _HOST:
                alive = psutil.pid_exists(int(owner[2]))
            else:  # Another machine's processes cannot be seen.
                alive = bool(owner[1]) and time.time() - path.stat().st_mtime < _ABANDONED_SECONDS
            if not alive:
                path.unlink()


def to_text(data: bytes) -> str:
    """As editors and spreadsheets save it. Our files start with ASCII as JSON does, so JSON's rule
    tells their Unicode encodings apart."""
    from bs4 import UnicodeDammit  # Slow to import, and few commands need it.

    encodings = [json.detect_encoding(data), "windows-1252"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def unused_path(path: Path) -> Path:
    candidate, copy = path, 1
    while candidate.exists():
        copy += 1
        candidate = path.with_stem(f"{path.stem}-{copy}")
    return candidate
