"""Records the first env: its next game every --video_freq games, and the run's last moments."""

from __future__ import annotations

from agent.training.callbacks import Callbacks
from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from settings import RunError
from utils.cli import console
from utils.media.video import VideoWriter, enlarge
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_HEIGHT = 420
_LAST_ROUNDS, _SHORTEST_WORTH_WATCHING = 450, 4


class VideoRecorder(Hook):
    def __init__(
        self,
        utility: Utility,
        period: int,
        steps_per_second: float,
        callbacks: Callbacks,
        budget: int,
        num_envs: int,
    ) -> None:
        self._utility, self._period, self._rate = utility, period, steps_per_second
        self._callbacks, self._budget = callbacks, budget
        # A good agent's games are long, so the last whole game on video may be of a far worse one.
        last_steps = _LAST_ROUNDS * num_envs
        self._last_moments_from = budget - last_steps if budget >= 2 * last_steps else None
        self._game: VideoWriter | None = None
        self._last_moments: VideoWriter | None = None
        self._due = False

    @property
    def is_recording(self) -> bool:
        """While it is, each round must be asked to draw."""
        return bool(self._game or self._last_moments)

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        if self._period and not position.step:
            self._game = self._new_video()

    def after_round(self, record: Round) -> None:
        if not record.played:
            return
        ended = next((game for game in record.finished if game.env_index == 0), None)
        step = record.after.step
        try:
            self._add(record)
            if self._game and ended:
                self._finish(self._game, step, f"score-{ended.score:g}")
                self._game = None
                if (
                    ended.length < _SHORTEST_WORTH_WATCHING
                ):  # Or videos would take most of the time.
                    self._period *= 2
            if self._last_moments and step >= self._budget:
                self._finish(self._last_moments, step, "last-moments")
                self._last_moments = None
        except RunError as error:
            console.warn(f"{error}; training goes on without videos")
            self._give_up()
        self._due |= record.passed_games(self._period)
        if ended and self._due:
            self._game, self._due = self._new_video(), False
        first = self._last_moments_from
        if self._period and first and first <= step < self._budget and not self._last_moments:
            self._last_moments = self._new_video()

    def close(self) -> None:
        for video in filter(None, (self._game, self._last_moments)):
            video.discard()
        self._game = self._last_moments = None

    def _add(self, record: Round) -> None:
        if not self.is_recording:
            return
        if isinstance(record.screen, Exception):
            raise record.screen
        if record.screen is None:
            self._give_up()  # The env has no picture.
            return
        picture = enlarge(record.screen, _HEIGHT)
        for video in filter(None, (self._game, self._last_moments)):
            video.add(picture)

    def _finish(self, video: VideoWriter, step: int, name: str) -> None:
        path = video.finish(f"step-{step:09d}-{name}")
        self._callbacks.tell("on_video", {"step": step, "path": path})

    def _new_video(self) -> VideoWriter:
        return VideoWriter(self._utility.monitor_dirs["train"], self._rate)

    def _give_up(self) -> None:
        self.close()
        self._period, self._due = 0, False
