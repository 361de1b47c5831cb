"""Keeps a signal to the whole process group from ending helpers before the last save."""

import contextlib
import signal
from collections.abc import Iterator


def named(*names: str) -> list[signal.Signals]:
    """Those that this system has."""
    return [number for number in signal.Signals if number.name in names]


@contextlib.contextmanager
def blocked(numbers: list[signal.Signals]) -> Iterator[None]:
    """Processes that start meanwhile inherit the block. Windows has none."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
