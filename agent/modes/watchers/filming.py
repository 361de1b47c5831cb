"""Records the first env's next game, once every --video_freq games."""

from pathlib import Path

from agent import schedules
from agent.envs.batch import Outcome
from agent.loop import Loop
from settings import RunError, Settings
from utils import console, files
from utils.video import VideoWriter, enlarge

_HEIGHT = 420


class Filming:
    def __init__(self, settings: Settings, loop: Loop, folder: Path) -> None:
        self._period, self._loop, self._folder = settings.video_freq, loop, folder
        self._video: VideoWriter | None = None
        self._due = False

    def start(self) -> None:
        files.remove_partial_files(self._folder)
        if self._period and not self._loop.step:
            self._begin()

    def after_round(self, outcome: Outcome) -> None:
        loop = self._loop
        games_before = loop.games - len(outcome.finished)
        ended = next((game for game in outcome.finished if game.env_index == 0), None)
        if self._video:
            try:
                if isinstance(outcome.screen, Exception):
                    raise outcome.screen
                if outcome.screen is None:
                    self._give_up()  # The env has no picture.
                    return
                self._video.add(enlarge(outcome.screen, _HEIGHT))
                if ended:
                    self._video.finish(f"step-{loop.step:09d}-score-{ended.score:g}")
                    self._video, loop.envs.filming = None, False
            except RunError as error:
                console.warn(f"{error}; training goes on without videos")
                self._give_up()
                return
        self._due |= bool(schedules.crossings(self._period, games_before, loop.games))
        if ended and self._due:
            self._begin()

    def close(self) -> None:
        if self._video:
            self._video.discard()
        self._video, self._loop.envs.filming = None, False

    def _begin(self) -> None:
        self._video = VideoWriter(self._folder, self._loop.envs.spec.steps_per_second)
        self._due, self._loop.envs.filming = False, True

    def _give_up(self) -> None:
        self.close()
        self._period, self._due = 0, False
