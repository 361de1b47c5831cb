"""Training progress: a bar on a terminal, plain lines on a pipe."""

import sys
import time
from collections import deque
from datetime import timedelta
from typing import Self

import rich.progress

from utils.cli import console

_PLAIN_LINE_SECONDS, _BAR_SECONDS, _SPEED_WINDOW_SECONDS = 15.0, 0.25, 30.0


class Progress:
    def __init__(self, step: int, total: int, enabled: bool) -> None:
        self._total, self._enabled = total, enabled
        self._history = deque([(time.monotonic(), step)])
        self._bar = None
        if enabled and sys.stdout.isatty():
            self._bar = rich.progress.Progress(
                rich.progress.BarColumn(bar_width=None),
                rich.progress.TextColumn("{task.description}", markup=False),
                auto_refresh=False,
            )
            self._task = self._bar.add_task("", total=total, completed=step)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(
        self, step: int, score: float | None, epsilon: float, seconds_allowed: float
    ) -> None:
        now = time.monotonic()
        period = _BAR_SECONDS if self._bar else _PLAIN_LINE_SECONDS
        if not self._enabled or (now - self._history[-1][0] < period and step < self._total):
            return
        while len(self._history) > 1 and now - self._history[0][0] > _SPEED_WINDOW_SECONDS:
            self._history.popleft()
        then, step_then = self._history[0]
        self._history.append((now, step))
        speed = max(1, step - step_then) / max(now - then, 1e-6)
        left = timedelta(
            seconds=int(max(0, min((self._total - step) / speed, seconds_allowed, 1e9)))
        )
        text = (
            f"{step:,}/{self._total:,}  {speed:,.0f} steps/s  "
            f"score {'-' if score is None else f'{score:.1f}'}  epsilon {epsilon:.2f}  {left} left"
        )
        if self._bar:
            self._bar.update(self._task, completed=step, description=text, refresh=True)
        else:
            console.say(f"step {text}")
