"""Files that are checked against a digest when they are read."""

import errno
import hashlib
from pathlib import Path


class Damaged(Exception):
    """A file is missing or is not what was written; the message names it."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def unreadable(path: Path, error: OSError) -> Exception:
    """Damage, unless the file may be whole: a fallback would end in its deletion."""
    if error.errno in (errno.ENOENT, errno.EIO):
        return Damaged(f"{path} is {'missing' if error.errno == errno.ENOENT else 'unreadable'}")
    return error


def read_checked(folder: Path, name: str, expected: str) -> bytes:
    path = folder / name
    if Path(name).name != name:
        raise Damaged(f"{name!r} is not a file in {folder}")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    if digest(data) != expected:
        raise Damaged(f"{path} is damaged")
    return data
