"""Records the first env's next game, once every --video_freq games."""

from __future__ import annotations

from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from settings import RunError
from utils.cli import console
from utils.media.video import VideoWriter, enlarge
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_HEIGHT = 420


class VideoRecorder(Hook):
    def __init__(self, utility: Utility, period: int, steps_per_second: float) -> None:
        self._utility, self._period, self._rate = utility, period, steps_per_second
        self._video: VideoWriter | None = None
        self._due = False

    @property
    def is_recording(self) -> bool:
        """While it is, each round must be asked to draw."""
        return self._video is not None

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        if self._period and not position.step:
            self._begin()

    def after_round(self, record: Round) -> None:
        ended = next((game for game in record.finished if game.env_index == 0), None)
        if self._video:
            try:
                if isinstance(record.screen, Exception):
                    raise record.screen
                if record.screen is None:
                    self._give_up()  # The env has no picture.
                    return
                self._video.add(enlarge(record.screen, _HEIGHT))
                if ended:
                    self._video.finish(f"step-{record.after.step:09d}-score-{ended.score:g}")
                    self._video = None
            except RunError as error:
                console.warn(f"{error}; training goes on without videos")
                self._give_up()
                return
        self._due |= record.passed_games(self._period)
        if ended and self._due:
            self._begin()

    def close(self) -> None:
        if self._video:
            self._video.discard()
        self._video = None

    def _begin(self) -> None:
        self._video, self._due = VideoWriter(self._utility.monitor_dirs["train"], self._rate), False

    def _give_up(self) -> None:
        self.close()
        self._period, self._due = 0, False
