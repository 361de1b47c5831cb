"""Where the time goes."""

import contextlib
import time
from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")

PHASES = ("emulator", "acting", "sampling", "learning", "saving", "evaluating", "logging")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)

    @contextlib.contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[phase] += time.perf_counter() - start

    def timed(self, phase: str, items: Iterator[T]) -> Iterator[T]:
        """Counts the time spent making each item, not the time spent using it."""
        while True:
            with self(phase):
                item = next(items, None)
            if item is None:
                return
            yield item
