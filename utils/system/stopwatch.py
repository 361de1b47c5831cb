"""Where the time goes."""

import contextlib
import threading
import time
from collections.abc import Iterator

PHASES = ("env", "acting", "sampling", "learning", "saving", "evaluating", "logging")


class Stopwatch:
    """Time inside a nested phase counts for that phase alone."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self._thread, self._adding = threading.local(), threading.Lock()

    @contextlib.contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        outer, self._thread.phase = getattr(self._thread, "phase", None), phase
        start = time.perf_counter()
        try:
            yield
        finally:
            spent = time.perf_counter() - start
            with self._adding:
                self.seconds[phase] += spent
                if outer:
                    self.seconds[outer] -= spent
            self._thread.phase = outer
