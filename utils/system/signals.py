"""Signals at awkward moments: during an import, or sent to helpers before the last save."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")
_forking = threading.local()


class _Terminated(BaseException):
    """Holds the signal's number."""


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


@contextlib.contextmanager
def termination_unwinds() -> Iterator[None]:
    """SIGTERM and SIGHUP end the program as Ctrl-C does, so that it closes what it has open."""

    def handle(number: int, _: object) -> None:
        raise _Terminated(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [x for x in _named("SIGTERM", "SIGHUP") if signal.getsignal(x) == signal.SIG_DFL]
    for number in numbers * is_main:
        signal.signal(number, handle)
    try:
        yield
    except _Terminated as terminated:
        raise SystemExit(128 + terminated.args[0]) from None
    finally:
        for number in numbers * is_main:
            signal.signal(number, signal.SIG_DFL)


def outlast(*names: str) -> None:
    """This process ignores these signals from now on, but those that it starts do not."""
    for number in _named(*names):
        signal.signal(number, lambda *_: None)  # SIG_IGN would be inherited.
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _named(*names))


def _before_fork() -> None:
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _named(*STOPPING))


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _in_forked_child() -> None:
    """With our handlers, a process that an env has forked would ignore its `terminate`."""
    for number in _named(*STOPPING):
        if getattr(signal.getsignal(number), "__module__", "").startswith(f"{__package__}."):
            signal.signal(number, signal.SIG_DFL)
            signal.set_wakeup_fd(-1)
    _after_fork()


def _named(*names: str) -> list[signal.Signals]:
    """Those that this system has."""
    return [number for number in signal.Signals if number.name in names]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_forked_child
    )
