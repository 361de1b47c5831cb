"""Evaluates during training, on games and random streams of its own, and tracks the best."""

from __future__ import annotations

import dataclasses
import functools
import statistics
from collections.abc import Callable
from typing import Any

from agent.algorithms.now import Now
from agent.envs.side_by_side import workers_for
from agent.evaluation.episode_count import auto_count, during_training
from agent.evaluation.games import (
    MAX_PARALLEL_GAMES,
    describe_mean,
    mean_info,
    play_games,
    wrapper_effects,
)
from agent.evaluation.protocol import Protocol
from agent.networks.forward import Forward
from agent.training.callbacks import Callbacks
from agent.training.hooks.base import Hook
from agent.training.loop import Position
from settings import NO_ENV
from utils.cli import console
from utils.logs.game_records import info_column, info_tag
from utils.logs.summaries import Scalars
from utils.report.statistics import mean_interval
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_MEASURES = {"mean": statistics.fmean, "min": min, "max": max}


@dataclasses.dataclass(frozen=True)
class EvaluatorSettings:
    eval_freq: int
    eval_episodes: int | None
    log_console: bool
    env_workers: int | None


class Evaluator(Hook):
    """An evaluation can take minutes, so the trainer calls it, and can save or stop within it."""

    state_key = "evaluator"

    def __init__(
        self,
        settings: EvaluatorSettings,
        protocol: Protocol,
        policy: Forward,
        session: v1.Session,
        utility: Utility,
        callbacks: Callbacks,
    ) -> None:
        self._session, self._callbacks = session, callbacks
        names = protocol.env.info_names
        self._info_scalars = {name: Scalars([info_tag("evaluation_info", name)]) for name in names}
        self._settings, self._protocol, self._policy = settings, protocol, policy
        self._log = utility.evaluation_log(("step", *_MEASURES, "episodes"))
        self._scalars = Scalars(f"evaluation/{name}" for name in _MEASURES)
        self.means: list[float] = []
        self.best_step: int | None = None
        self._last_step = 0

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer = writer
        self._log.rewind(self._last_step)

    def is_due(self, step: int) -> bool:
        has_an_env = self._protocol.env.env != NO_ENV
        return has_an_env and bool(Now(self._last_step, step).times(self._settings.eval_freq))

    def evaluate(self, step: int, keep_going: Callable[[], bool]) -> bool:
        """Returns whether it ran to its end; otherwise it leaves no trace."""
        settings, scores, finished = self._settings, [], []
        count = settings.eval_episodes or auto_count(
            during_training(settings.eval_freq), self._protocol, self._policy, keep_going,
            self._workers,
        )  # fmt: skip
        for game in play_games(self._protocol, self._policy, count, workers=self._workers):
            if not keep_going():
                return False
            if game.over:
                scores.append(game.score)
                finished.append(game)
        row = {name: measure(scores) for name, measure in _MEASURES.items()}  # type: ignore[operator]
        # On a tie the later weights, which have learned more, count as the best.
        if not self.means or row["mean"] >= max(self.means):
            self.best_step = step
        self.means.append(row["mean"])
        self._last_step = step
        logged = {"step": step, "episodes": len(scores)} | row
        logged["low"], logged["high"] = mean_interval(scores) or (None, None)
        logged |= wrapper_effects(finished)
        for name, value in mean_info(finished).items():
            logged[info_column(name, logged)] = value
            self._writer.add_summary(self._info_scalars[name].run_one(self._session, value), step)
        self._log.append(logged)
        self._callbacks.tell("on_evaluation", logged)
        values = {f"evaluation/{name}": value for name, value in row.items()}
        self._writer.add_summary(self._scalars.run(self._session, values), step)
        if settings.log_console:
            console.say(f"evaluation at step {step:,}: {describe_mean(scores)}")
        return True

    @functools.cached_property
    def _workers(self) -> int:
        return workers_for(self._protocol.env, MAX_PARALLEL_GAMES, self._settings.env_workers)

    def get_state(self) -> dict[str, Any]:
        return {
            "means": list(self.means),
            "best_step": self.best_step,
            "last_step": self._last_step,
            "protocol": self._protocol.describe(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.means, self.best_step = state["means"], state["best_step"]
        self._last_step = state["last_step"]
        if not self._protocol.matches(state["protocol"]):
            self.forget_scores("the evaluation protocol has changed")

    def forget_scores(self, why: str) -> None:
        """The best weights stay until the next evaluation."""
        if self.means:
            console.warn(
                f"{why}, so earlier scores are set aside and the next score is the new best"
            )
            self.means = []
