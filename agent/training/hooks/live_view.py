"""--render: shows the first env in a window. It skips steps, so that training need not wait."""

import time

from agent.training.hooks.base import Hook
from agent.training.loop import Round
from utils.cli import console
from utils.media.video import enlarge
from utils.media.window import open_window

_HEIGHT, _PICTURES_A_SECOND = 840, 30


class LiveView(Hook):
    def __init__(self, title: str | None) -> None:
        """With no `title` it shows nothing."""
        self._window = open_window(title, 0) if title else None
        self._next_at, self._has_asked = 0.0, False

    def wants_a_picture(self) -> bool:
        """Whether the coming round must draw."""
        is_open = bool(self._window and not self._window.is_closed)
        self._has_asked = is_open and time.monotonic() >= self._next_at
        return self._has_asked

    def after_round(self, record: Round) -> None:
        if not (self._window and self._has_asked and record.played):
            return
        if record.screen is None or isinstance(record.screen, Exception):
            console.warn(f"--render shows nothing: {record.screen or 'the env draws no rgb_array'}")
            return self.close()
        self._window.show(enlarge(record.screen, _HEIGHT))
        self._next_at = time.monotonic() + 1 / _PICTURES_A_SECOND

    def close(self) -> None:
        if self._window:
            self._window.close()
