"""Names an env that does not answer, and keeps it from holding up a request to stop.

Training stops between rounds, so without this a stuck env would make it ignore every signal.
"""

import collections
import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Self

from agent.envs.base import EnvFault
from utils.cli import console
from utils.system import processes
from utils.system.stop_request import StopRequest

# A call counts as stuck after this long, or after three times the longest call before it.
STEP_SECONDS, OPENING_SECONDS = 10.0, 60.0
_POLL_SECONDS, _SECONDS_TO_UNWIND = 0.25, 5.0
_WARNING_FACTOR = 3


class Stuck(BaseException):
    """Raised inside the stuck call. An env's `except Exception` does not catch it."""


# What says who is being waited for, and that call's patience. Each call sets a new tuple.
Call = tuple[Callable[[], str], float]
current: Call | None = None


class Waiting:
    """Marks a call to an env, or to its worker, as one to watch."""

    def __init__(self, describe: Callable[[], str], seconds: float) -> None:
        self._describe, self._seconds = describe, seconds

    def __enter__(self) -> None:
        global current
        current = self._describe, self._seconds

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        global current
        current = None
        if kind is Stuck:
            raise EnvFault(str(error)) from None


class Watchdog:
    """A thread that looks at `current` a few times a second."""

    def __init__(self, stop: StopRequest) -> None:
        self._stop, self._is_over, self._signalled = stop, False, False
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        # A handler cannot run while the main thread is stuck in C, but this socket still hears.
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._ear.settimeout(_POLL_SECONDS)
        if self._stop.signals:
            self._previous = signal.set_wakeup_fd(self._bell.fileno(), warn_on_full_buffer=False)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._stop.signals:
            signal.set_wakeup_fd(self._previous)
        self._is_over = True
        self._bell.send(b"\0")
        self._thread.join()
        self._bell.close()
        self._ear.close()

    def _watch(self) -> None:
        call: Call | None = None
        seconds, warned, overdue = 0.0, False, 0.0
        longest = collections.defaultdict[float, float](float)  # For each kind of call.
        while not self._is_over:
            passed = self._pause()
            if current is not call or call is None:
                if call and not overdue:
                    longest[call[1]] = max(longest[call[1]], seconds)
                call, seconds, warned, overdue = current, 0.0, False, 0.0
                continue
            seconds += passed
            patience = max(call[1], 3 * longest[call[1]])
            if seconds > patience and (self._stop or self._signalled):
                self._give_up(call, f"{call[0]()} was stuck for {seconds:.0f} s", overdue)
                overdue += passed
            elif seconds > _WARNING_FACTOR * patience and not warned:
                console.warn(
                    f"{call[0]()} has been stuck for {seconds:.0f} s; Ctrl-C stops the run"
                )
                warned = True

    def _pause(self) -> float:
        """Returns the seconds that count, which leave out a suspension of this process."""
        start = time.monotonic()
        with contextlib.suppress(TimeoutError):
            self._signalled |= bool(set(self._ear.recv(64)) & set(self._stop.signals))
        return min(time.monotonic() - start, 2 * _POLL_SECONDS)

    def _give_up(self, call: Call, message: str, overdue: float) -> None:
        def leave_the_call() -> None:
            if current is call:
                raise Stuck(message)

        if not overdue:
            self._stop.interrupt(leave_the_call)
        elif overdue > _SECONDS_TO_UNWIND and self._stop.signals:  # It is stuck in C.
            console.fail(f"{message}; the same command continues from the last checkpoint")
            processes.kill(processes.descendants())
            os._exit(1)
