"""Keeps a signal to the whole process group from ending helpers before the last save."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def blocked(*names: str) -> Iterator[None]:
    """Processes that start meanwhile inherit the block. Windows has none."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _named(*names))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ignore(*names: str) -> None:
    for number in _named(*names):
        signal.signal(number, signal.SIG_IGN)


def _named(*names: str) -> list[signal.Signals]:
    """Those that this system has."""
    return [number for number in signal.Signals if number.name in names]
