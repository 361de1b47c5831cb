"""Signals at awkward moments: during an import, or sent to helpers before the last save."""

import contextlib
import signal
import threading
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


@contextlib.contextmanager
def interrupts_kept() -> Iterator[None]:
    """A library that is being imported can turn a Ctrl-C into an error of its own. This turns
    any error that follows a Ctrl-C back into KeyboardInterrupt."""
    interrupted = False

    def handle(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours := ours and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    except Exception:
        if interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def ignore(*names: str) -> None:
    for number in _named(*names):
        signal.signal(number, signal.SIG_IGN)


def _named(*names: str) -> list[signal.Signals]:
    """Those that this system has."""
    return [number for number in signal.Signals if number.name in names]
