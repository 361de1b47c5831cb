"""One row in log.csv, and the same in TensorBoard, for every finished game."""

import statistics
import time
from collections import deque
from typing import Any

import numpy as np
from tensorflow.compat import v1

from agent import schedules
from agent.envs.batch import Outcome
from agent.loop import Loop
from settings import Settings
from utils.csv_log import CsvLog
from utils.game_records import GAME_TAGS, RECENT_GAMES
from utils.layout import RunFolder
from utils.machine import LoadMeter
from utils.summaries import Scalars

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


class GameLog:
    def __init__(
        self, settings: Settings, loop: Loop, session: v1.Session, folder: RunFolder
    ) -> None:
        self._settings, self._loop, self._session = settings, loop, session
        self.log = CsvLog(folder.log_file, COLUMNS)
        self._scalars = Scalars(_TAGS.values())
        self._recent: deque[float] = deque(maxlen=RECENT_GAMES)
        self._earlier_seconds, self._started = 0.0, time.monotonic()
        self._at_game_start = np.zeros((settings.num_envs, 3))  # Each env's `_totals`.

    @property
    def average(self) -> float | None:
        return statistics.fmean(self._recent) if self._recent else None

    def start(self, writer: v1.summary.FileWriter) -> None:
        self._writer, self._started = writer, time.monotonic()
        self._load = LoadMeter(self._loop.step)
        self.log.rewind(self._loop.step)

    def after_round(self, outcome: Outcome) -> None:
        loop, episode = self._loop, self._loop.games - len(outcome.finished)
        for game in outcome.finished:
            step = loop.step - self._settings.num_envs + game.env_index + 1
            episode += 1
            totals = self._totals()
            duration, loss, updates = (totals - self._at_game_start[game.env_index]).tolist()
            self._at_game_start[game.env_index] = totals
            self._recent.append(game.score)
            row: dict[str, Any] = self._load.read(loop.step) | {
                "step": step,
                "episode": episode,
                "score": game.score,
                "length": game.length,
                "average_score": self.average,
                "duration": round(duration, 3),
                "epsilon": schedules.epsilon(self._settings, step),
                "total_loss": loss,
                "average_loss": loss / max(updates, 1),
                "updates": updates,
                "truncated": game.truncated,
                "seconds": round(float(totals[0]), 3),
            }
            self.log.append(row)
            values = {tag: row[column] for column, tag in _TAGS.items()}
            self._writer.add_summary(self._scalars.run(self._session, values), step)

    def get_state(self) -> dict[str, Any]:
        return {
            "seconds": float(self._totals()[0]),
            "recent": list(self._recent),
            "at_game_start": self._at_game_start.copy(),
        }

    def set_state(self, state: dict[str, Any], new_games: bool) -> None:
        self._earlier_seconds, self._started = state["seconds"], time.monotonic()
        self._recent.extend(state["recent"])
        self._at_game_start[:] = self._totals() if new_games else state["at_game_start"]

    def _totals(self) -> np.ndarray:
        """Training seconds over all invocations, summed loss, and updates."""
        updater = self._loop.learner.updater
        seconds = self._earlier_seconds + time.monotonic() - self._started
        return np.array([seconds, updater.loss_sum, updater.updates])
