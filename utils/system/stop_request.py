"""Turns signals and the time limit into a request to stop between rounds."""

import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, Self


class StopRequest:
    def __init__(self, minutes: float | None, seconds_spent: float = 0.0) -> None:
        self.signal: int | None = None
        self._deadline = minutes and time.monotonic() - seconds_spent + 60 * minutes
        self._previous: dict[int, Any] = {}
        self._errand: Callable[[], None] | None = None

    @property
    def signals(self) -> list[int]:
        """Those that it handles. Outside the main thread there are none."""
        return list(self._previous)

    def interrupt(self, errand: Callable[[], None]) -> None:
        """From another thread: has the main one call `errand`, even if it is asleep."""
        if self.signals:
            self._errand = errand
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:
                signal.raise_signal(signal.SIGINT)

    def __bool__(self) -> bool:
        return self.signal is not None or self.seconds_left() <= 0

    def seconds_left(self) -> float:
        return float("inf") if self._deadline is None else self._deadline - time.monotonic()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            # Under nohup a hang-up is meant to be ignored.
            if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
                numbers.append(signal.SIGHUP)
            self._previous = {number: signal.signal(number, self._handle) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        now, errand, self._errand = time.monotonic(), self._errand, None
        if errand:
            errand()
        elif self.signal is None:
            self.signal, self._signalled_at = number, now
        # A second Ctrl-C leaves at once. Wrappers that forward the first one do not count.
        elif number == signal.SIGINT and now - self._signalled_at > 1:
            raise KeyboardInterrupt
