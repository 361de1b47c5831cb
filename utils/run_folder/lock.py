"""One trainer to a run."""

import contextlib
import errno
import os
import platform
import time
from collections.abc import Iterator

import filelock

from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import RunFolder

_LEASE_SECONDS, _SILENT_SECONDS = 20.0, 300.0
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class RunIsLocked(UsageError):
    """Another process holds the run."""


@contextlib.contextmanager
def locked(folder: RunFolder) -> Iterator[None]:
    """Makes the folder. The lock does not outlive its process."""
    try:
        if folder.log_root:
            folder.log_root.mkdir(parents=True, exist_ok=True)
        folder.root.mkdir(parents=True, exist_ok=True)
        lock = _acquire(folder)
    except filelock.Timeout:
        raise RunIsLocked(f"another process is already training {folder.root}") from None
    except OSError as error:
        raise UsageError(f"cannot write to {error.filename}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def locked_for_renaming(folder: RunFolder) -> Iterator[None]:
    """Windows cannot rename a folder that holds an open file, so there the lock is released first.
    For the same reason, the rename fails if another trainer takes the lock meanwhile."""
    with contextlib.ExitStack() as lock:
        lock.enter_context(locked(folder))
        if platform.system() == "Windows":
            lock.close()
        yield


def is_held(folder: RunFolder, last_seen: float) -> bool:
    """Whether a trainer is alive. Where the lock cannot be tried, recent news of one counts."""
    if not folder.lock_file.exists() and not folder.lease_file.exists():
        return False
    try:
        with filelock.FileLock(folder.lock_file, fallback_to_soft=False, blocking=False):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return time.time() - last_seen < _SILENT_SECONDS


def _acquire(folder: RunFolder) -> filelock.BaseFileLock:
    lock: filelock.BaseFileLock = filelock.FileLock(folder.lock_file, fallback_to_soft=False)
    try:
        lock.acquire(timeout=0.3)  # `is_held` takes it for a moment.
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        # Some network file systems have no flock. A marker file would outlive a kill, so the
        # holder keeps renewing it, and another trainer waits to see whether it still does.
        lock = filelock.SoftFileLease(
            folder.lease_file, lease_duration=_LEASE_SECONDS, on_compromise=_give_way
        )
        lock.acquire(timeout=1.5 * _LEASE_SECONDS)
    return lock


def _give_way(_: object) -> None:
    """After a long suspension another trainer may have the run, so we must not even save."""
    console.fail("this run's lock has lapsed or been taken over; the same command continues it")
    os._exit(1)
