"""One row in log.csv, and the same in TensorBoard, for every finished game."""

from __future__ import annotations

import statistics
import time
from collections import deque
from typing import Any

import numpy as np

from agent.algorithms.updater import Totals
from agent.training.callbacks import Callbacks
from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from agent.training.schedules import Schedules
from utils.logs.game_records import GAME_TAGS, RECENT_GAMES, info_column, info_tag
from utils.logs.summaries import Scalars
from utils.system.machine import LoadMeter
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_TAGS = GAME_TAGS | {
    "average_score": "episode/average_reward",
    "duration": "episode/duration",
    "epsilon": "episode/epsilon",
    "total_loss": "episode/total_loss",
    "average_loss": "episode/average_loss",
    "updates": "episode/updates",
    "cpu_percent": "system/cpu_percent",
    "memory_mb": "system/memory_mb",
    "steps_per_second": "system/steps_per_second",
}
COLUMNS = ("step", "episode", *_TAGS, "truncated", "seconds")


class GameLog(Hook):
    state_key = "game_log"

    def __init__(
        self,
        utility: Utility,
        session: v1.Session,
        schedules: Schedules,
        num_envs: int,
        info_names: list[str],
        callbacks: Callbacks,
    ) -> None:
        self._callbacks = callbacks
        self._info_scalars = {name: Scalars([info_tag("info", name)]) for name in info_names}
        self._session, self._schedules = session, schedules
        self._log = utility.game_log(COLUMNS)
        self._scalars = Scalars(_TAGS.values())
        self._recent: deque[float] = deque(maxlen=RECENT_GAMES)
        self._earlier_seconds, self._started = 0.0, time.monotonic()
        self._at_game_start = np.zeros((num_envs, 3))  # Each env's `_counters`.

    @property
    def average(self) -> float | None:
        return statistics.fmean(self._recent) if self._recent else None

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer, self._started = writer, time.monotonic()
        self._load = LoadMeter(position.step)
        self._log.rewind(position.step)

    def after_round(self, record: Round) -> None:
        for episode, game in enumerate(record.finished, start=record.before.games + 1):
            # Each env's step has a number of its own, as TensorBoard keeps one point a step.
            step = record.before.step + game.env_index + 1
            counters = self._counters(record.after.totals)
            duration, loss, updates = (counters - self._at_game_start[game.env_index]).tolist()
            self._at_game_start[game.env_index] = counters
            self._recent.append(game.score)
            row: dict[str, Any] = self._load.read(record.after.step) | {
                "step": step,
                "episode": episode,
                "score": game.score,
                "length": game.length,
                "average_score": self.average,
                "duration": round(duration, 3),
                "epsilon": self._schedules.epsilon(step),
                "total_loss": loss,
                "average_loss": loss / max(updates, 1),
                "updates": updates,
                "truncated": game.truncated,
                "seconds": round(float(counters[0]), 3),
            }
            row |= {info_column(name, row): value for name, value in game.info.items()}
            self._log.append(row)
            self._callbacks.tell("on_game", row)
            for name, value in game.info.items():
                self._writer.add_summary(
                    self._info_scalars[name].run_one(self._session, value), step
                )
            values = {tag: row[column] for column, tag in _TAGS.items()}
            self._writer.add_summary(self._scalars.run(self._session, values), step)

    def begin_games(self, position: Position) -> None:
        """For a resume at which the saved games could not be restored."""
        self._at_game_start[:] = self._counters(position.totals)

    def get_state(self) -> dict[str, Any]:
        return {
            "seconds": self._seconds(),
            "recent": list(self._recent),
            "at_game_start": self._at_game_start.copy(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._earlier_seconds, self._started = state["seconds"], time.monotonic()
        self._recent.extend(state["recent"])
        self._at_game_start[:] = state["at_game_start"]

    def _seconds(self) -> float:
        """Of training, over all invocations."""
        return self._earlier_seconds + time.monotonic() - self._started

    def _counters(self, totals: Totals) -> np.ndarray:
        return np.array([self._seconds(), totals.loss_sum, totals.updates])
