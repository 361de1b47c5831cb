"""One trainer to a run."""

import contextlib
from collections.abc import Iterator

import filelock

from settings import UsageError
from utils.run_folder.layout import RunFolder


class RunIsLocked(UsageError):
    """Another process holds the run."""


@contextlib.contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    """Makes the folder. The operating system holds the lock, so a kill releases it."""
    lock = filelock.FileLock(folder.lock_file)
    try:
        if folder.log_root:
            folder.log_root.mkdir(parents=True, exist_ok=True)
        folder.root.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise RunIsLocked(f"another process is already training {folder.root}") from None
    except OSError as error:
        raise UsageError(f"cannot write to {error.filename}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
