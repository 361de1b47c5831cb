"""Evaluates during training, on games and random streams of its own, and tracks the best."""

import statistics
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from agent import games, schedules
from agent.policy import GreedyPolicy
from settings import Settings
from utils import console
from utils.csv_log import CsvLog
from utils.layout import RunFolder
from utils.summaries import Scalars

_MEASURES = {"mean": statistics.fmean, "min": min, "max": max}


class Judge:
    def __init__(self, settings: Settings, policy: GreedyPolicy, folder: RunFolder) -> None:
        self._settings, self._policy = settings, policy
        self.log = CsvLog(folder.evaluations_file, ("step", *_MEASURES, "episodes"))
        self._scalars = Scalars(f"evaluation/{name}" for name in _MEASURES)
        self.means: list[float] = []
        self.best_step: int | None = None
        self._last_step = 0

    def start(self, writer: tf.compat.v1.summary.FileWriter) -> None:
        self._writer = writer
        self.log.rewind(self._last_step)

    def is_due(self, step: int) -> bool:
        return bool(schedules.crossings(self._settings.eval_freq, self._last_step, step))

    def evaluate(self, step: int, keep_going: Callable[[], bool]) -> bool:
        """Returns whether it ran to its end; otherwise it leaves no trace."""
        settings, scores = self._settings, []
        for game in games.play_games(settings, self._policy.q_values, settings.eval_episodes):
            if not keep_going():
                return False
            if game.over:
                scores.append(game.score)
        row = {name: measure(scores) for name, measure in _MEASURES.items()}  # type: ignore[operator]
        # On a tie the later weights, which have learned more, count as the best.
        if not self.means or row["mean"] >= max(self.means):
            self.best_step = step
        self.means.append(row["mean"])
        self._last_step = step
        self.log.append({"step": step, "episodes": len(scores)} | row)
        values = {f"evaluation/{name}": value for name, value in row.items()}
        self._writer.add_summary(self._scalars.run(self._policy.session, values), step)
        if settings.log_console:
            played = console.count(len(scores), "game")
            console.say(f"evaluation at step {step:,}: {row['mean']:.1f} over {played}")
        return True

    def get_state(self) -> dict[str, Any]:
        return {
            "means": list(self.means),
            "best_step": self.best_step,
            "last_step": self._last_step,
            "protocol": games.protocol(self._settings),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.means, self.best_step = state["means"], state["best_step"]
        self._last_step = state["last_step"]
        if self.means and state["protocol"] != games.protocol(self._settings):
            console.warn("the evaluation protocol has changed, so the next score is the new best")
            self.means = []
