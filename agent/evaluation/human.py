"""--human: a person plays in a window, at the game's own speed."""

from typing import Any

import cv2
import numpy as np

from agent.envs.atari import FRAMES_PER_SECOND, AtariEnv
from agent.envs.base import Env
from agent.evaluation.collecting import Player, Stopped
from agent.evaluation.games import Game
from agent.evaluation.keyboard import PAUSE, QUIT, SLOWEST_REAL_TIME, key_map
from agent.states import legal_actions
from settings import UsageError
from utils.cli import console
from utils.media import overlay
from utils.media.window import NoDisplay, Window

_MAX_SIDE, _MAX_LEGEND_LINES, _IDLE_RATE = 640, 22, 30


class Human(Player):
    draws = True

    def __init__(self, title: str, own_keys: str) -> None:
        self._title, self._own_keys = title, own_keys
        self._window: Window | None = None
        self._last_game: Game | None = None

    def meet(self, env: Env) -> None:
        self._env, self._keys = env, key_map(env.spec, self._own_keys)
        self._legend = [*self._keys.legend()[:_MAX_LEGEND_LINES], "", f"{PAUSE}\tpause"]
        self._legend.append(f"{QUIT}\tstop; finished episodes are kept")
        # Atari's steps are several frames each, and look jerky unless all of those are shown.
        self._shows_itself = isinstance(env, AtariEnv)
        if isinstance(env, AtariEnv):
            env.on_frame = lambda: self._show(self._picture(), self._headline, FRAMES_PER_SECOND)
        try:
            self._window = Window(self._title, env.spec.steps_per_second)
        except NoDisplay as error:
            raise UsageError(f"--human needs a display: {error}") from None
        console.say("Keys:\n" + "\n".join(f"  {x}".expandtabs(20) for x in self._legend if x))

    def choose(self, game: Game) -> Any:
        assert self._window
        self._headline = f"score {round(game.score, 2):g}, step {game.length:,}"
        if not game.length:
            last, self._last_game = self._last_game, game
            ended = f"Last score {round(last.score, 2):g}. " if last else ""
            self._window.take_keys()  # Whatever was meant for the last episode.
            self._wait(f"{ended}Press any key to start")
        elif not self._shows_itself:
            self._show(self._picture(), self._headline)
        legal = legal_actions(game.state[None])
        while True:
            keys = self._take_keys()
            action = self._keys.action(keys)
            if not self._env.spec.action_layout.is_numbered or legal is None:
                is_allowed = action is not None
            else:
                is_allowed = action is not None and legal[0, action]
            if is_allowed:
                return action
            self._show(self._picture(), f"{self._headline}: your move", _IDLE_RATE)

    def close(self) -> None:
        if self._window:
            self._window.close()

    def _take_keys(self) -> set[str]:
        assert self._window
        # In a game of turns, a key that stays down for a moment must not count as several moves.
        is_slow = self._keys.waits and self._env.spec.steps_per_second <= SLOWEST_REAL_TIME
        pressed, held = self._window.take_keys()
        if PAUSE in pressed:
            self._wait("Paused. Press any key")
        return pressed if is_slow else pressed | held

    def _wait(self, headline: str) -> None:
        """The key that ends the wait is no move, unless it is then held."""
        assert self._window
        picture = self._picture()
        while not self._window.take_keys()[0]:
            self._show(picture, headline, _IDLE_RATE)

    def _picture(self) -> np.ndarray:
        if (screen := self._env.screen()) is None:
            raise UsageError(f"--human needs a picture, and {self._title} draws no rgb_array")
        factor = max(1, _MAX_SIDE // max(screen.shape[:2]))
        return cv2.resize(screen, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)

    def _show(self, picture: np.ndarray, headline: str, rate: float | None = None) -> None:
        assert self._window
        self._window.show(overlay.with_text(picture, headline, self._legend), rate)
        if self._window.is_closed or QUIT in self._window.pressed:
            raise Stopped
