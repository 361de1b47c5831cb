"""Runs the graph's train ops, one session call a batch, and keeps count."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent import seeds
from agent.algorithms.now import Now
from agent.algorithms.schedules import Schedules
from agent.memory.returns import Batch
from agent.memory.store import is_recorded
from agent.networks.calls import RepeatedCalls
from agent.networks.model import Model, Objective
from settings import RunError
from utils.system.stopwatch import Stopwatch
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class Totals:
    """Sums over all updates so far, so the mean over any span is a difference of two."""

    updates: int = 0
    loss_sum: float = 0.0
    q_sum: float = 0.0
    # For each further curve, how many values it has had, and their sum.
    measures: dict[str, tuple[int, float]] = dataclasses.field(default_factory=dict)

    def means_since(self, then: Totals) -> dict[str, float]:
        """Of the curves that have had a value since."""
        sums = [
            {"loss": (x.updates, x.loss_sum), "mean_q": (x.updates, x.q_sum)} | x.measures
            for x in (self, then)
        ]
        spans = {name: np.subtract(x, sums[1].get(name, (0, 0))) for name, x in sums[0].items()}
        return {name: float(total / count) for name, (count, total) in spans.items() if count}


class Updater:
    def __init__(
        self,
        session: v1.Session,
        model: Model,
        rng: np.random.Generator,
        stopwatch: Stopwatch,
        schedules: Schedules,
        trace_freq: int,
    ) -> None:
        self._session, self._model, self._rng, self._stopwatch = session, model, rng, stopwatch
        self._schedules, self._trace_freq = schedules, trace_freq
        self._calls = RepeatedCalls(session)
        self.totals = Totals()
        self._expected: list[str] = []
        self.last_feed: dict[tf.Tensor, Any] | None = None
        self._traces: list[tuple[int, v1.RunMetadata]] = []
        if model.averaging:
            self._average_share = v1.placeholder(tf.float32, [], "average_share")
            self._update_average = model.follow(model.play_network, self._average_share)

    def update(
        self, batch: Batch, now: Now, objective: Objective | None = None, **more: Any
    ) -> np.ndarray:
        """One gradient step, by default on the model's first objective. `more` feeds an algorithm's
        own placeholders. Returns each example's error, which is its new priority."""
        model, number = self._model, self.totals.updates + 1
        if model.is_fed("imitation"):
            more["imitation"] = is_recorded(batch.rows) * self._schedules.imitation(now.step)
        feed = model.feed(vars(batch) | more)
        feed[model.learning_rate] = self._schedules.rate(now.step)
        feed[model.noise_seed] = seeds.noise_seed(self._rng)

        objective = objective or model.objective
        is_first = objective is model.objective
        fetches = [objective.train_op, objective.loss, objective.priorities]
        fetches += [objective.mean_estimate if is_first else objective.loss]
        fetches += objective.measures.values()
        is_traced = is_first and self._trace_freq and number % self._trace_freq == 0
        run = self._run_traced if is_traced else self.run
        _, loss, priorities, mean_q, *measures = run(fetches, feed)
        if not math.isfinite(loss):
            raise diverged(f"the loss became {loss} at step {now.step:,}")
        self.note(**dict(zip(objective.measures, measures, strict=True)))
        if not is_first:
            return np.asarray(priorities)

        totals, self.last_feed = self.totals, feed
        self.totals = Totals(
            number, totals.loss_sum + float(loss), totals.q_sum + float(mean_q), totals.measures
        )
        if share := model.averaging.share_at(number):
            self.run([self._update_average], {self._average_share: share})
        return np.asarray(priorities)

    @property
    def curve_names(self) -> list[str]:
        measures = [name for objective in self._model.objectives for name in objective.measures]
        return ["loss", "mean_q", *measures, *self._expected]

    def expect(self, *names: str) -> None:
        """Names the curves that `note` will get, while the graph can still take their summaries."""
        self._expected += names

    def note(self, **values: float) -> None:
        measures = dict(self.totals.measures)
        for name, value in values.items():
            count, total = measures.get(name, (0, 0.0))
            measures[name] = count + 1, total + float(value)
        self.totals = dataclasses.replace(self.totals, measures=measures)

    def run(self, fetches: Sequence[Any], feed: dict[tf.Tensor, Any] | None = None) -> list[Any]:
        """A session call whose time counts as learning."""
        with self._stopwatch("learning"):
            return self._calls(fetches, feed or {})

    def _run_traced(self, fetches: Sequence[Any], feed: dict[tf.Tensor, Any]) -> list[Any]:
        options, trace = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), v1.RunMetadata()
        self._traces.append((self.totals.updates + 1, trace))
        with self._stopwatch("learning"):
            return list(self._session.run(fetches, feed, options, trace))

    def take_traces(self) -> list[tuple[int, v1.RunMetadata]]:
        """Each traced update's number and profile, since the last call."""
        traces, self._traces = self._traces, []
        return traces

    def get_state(self) -> dict[str, Any]:
        return dataclasses.asdict(self.totals)

    def set_state(self, state: dict[str, Any]) -> None:
        self.totals = Totals(**state)


def diverged(what: str) -> RunError:
    return RunError(
        f"training diverged: {what}; no checkpoint holds a NaN; try a lower --learning_rate"
    )
