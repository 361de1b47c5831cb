"""Runs the graph's updates: one session call a batch, and the target network's."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compat import v1

from agent import schedules
from agent.graph.training import TrainingGraph
from agent.memory.returns import Batch
from settings import RunError, Settings


class Updater:
    def __init__(self, session: v1.Session, graph: TrainingGraph, settings: Settings) -> None:
        self._session, self._graph, self._settings = session, graph, settings
        self.updates = 0
        self.loss_sum = self.q_sum = 0.0  # Over all updates, so any span's mean is a difference.
        self.last_feed: dict[tf.Tensor, Any] | None = None
        self.traces: list[tuple[int, v1.RunMetadata]] = []  # For a watcher to take away.

    def update(self, batch: Batch, step: int, noise_seed: np.int64) -> np.ndarray:
        """Returns the batch's new priorities."""
        graph, settings = self._graph, self._settings
        feed = {graph.batch[name]: getattr(batch, name) for name in graph.batch}
        feed = {placeholder: value for placeholder, value in feed.items() if value is not None}
        feed[graph.learning_rate] = schedules.learning_rate(settings, step)
        feed[graph.noise_seed] = noise_seed

        tracing = {}
        if schedules.crossings(settings.trace_freq, self.updates, self.updates + 1):
            options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE)
            tracing = {"options": options, "run_metadata": v1.RunMetadata()}
        fetches = [graph.train_op, graph.loss, graph.mean_q, graph.priorities]
        _, loss, mean_q, priorities = self._session.run(fetches, feed, **tracing)
        if not math.isfinite(loss):
            raise self._diverged(f"the loss became {loss} at step {step:,}")

        self.updates += 1
        self.loss_sum += float(loss)
        self.q_sum += float(mean_q)
        self.last_feed = feed
        if tracing:
            self.traces.append((self.updates, tracing["run_metadata"]))
        if settings.ema_decay:
            # A plain mean at first, so that the random initial weights do not linger.
            share = max(1 - settings.ema_decay, 1 / self.updates)
            self._session.run(graph.update_average, {graph.average_share: share})
        return np.asarray(priorities)

    def update_target(self) -> None:
        self._session.run(self._graph.update_target)

    def set_mean_frame(self, frame: np.ndarray) -> None:
        mean_state = np.concatenate([frame] * self._settings.frame_stack, axis=-1)
        self._session.run(self._graph.set_mean_state, {self._graph.mean_state: mean_state})

    def check_finite(self) -> None:
        """The last update can spoil the weights without its own loss showing it."""
        if not self._session.run(self._graph.all_finite):
            raise self._diverged("the weights or optimizer slots hold NaN or infinity")

    def get_state(self) -> dict[str, Any]:
        return {"updates": self.updates, "loss_sum": self.loss_sum, "q_sum": self.q_sum}

    def set_state(self, state: dict[str, Any]) -> None:
        self.updates = state["updates"]
        self.loss_sum, self.q_sum = state["loss_sum"], state["q_sum"]

    @staticmethod
    def _diverged(what: str) -> RunError:
        return RunError(
            f"training diverged: {what}; no checkpoint holds a NaN; try a lower --learning_rate"
        )
