"""Files that are checked against a digest when they are read."""

import hashlib
from pathlib import Path


class Damaged(Exception):
    """A file is missing or is not what was written; the message names it."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_verified(folder: Path, name: str, expected: str) -> bytes:
    path = folder / name
    if Path(name).name != name:
        raise Damaged(f"{name!r} is not a file in {folder}")
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise Damaged(f"{path} is missing") from None
    if digest(data) != expected:
        raise Damaged(f"{path} is damaged")
    return data
