"""TensorBoard's view of learning: curves at --log_freq, health checks at --diagnostics_freq."""

from __future__ import annotations

import dataclasses
from typing import Any

from agent.algorithms.base import Algorithm
from agent.algorithms.updater import Totals
from agent.training.callbacks import Callbacks
from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from settings import show
from utils.logs.summaries import Scalars
from utils.system.tensorflow_loader import tf, v1


class Curves(Hook):
    state_key = "curves"

    def __init__(
        self, session: v1.Session, algorithm: Algorithm, period: int, callbacks: Callbacks
    ) -> None:
        self._callbacks = callbacks
        self._session, self._algorithm, self._period = session, algorithm, period
        names = ["epsilon", "learning_rate", *algorithm.updater.curve_names]
        self._scalars = {name: Scalars([f"learning/{name}"]) for name in names}
        self._at_last_point = Totals()

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer = writer

    def after_round(self, record: Round) -> None:
        if not record.passed_steps(self._period):
            return
        step, totals, algorithm = record.after.step, record.after.totals, self._algorithm
        values = {
            "epsilon": algorithm.epsilon(step),
            "learning_rate": algorithm.schedules.rate(step),
        }
        values |= totals.means_since(self._at_last_point)
        for name, value in values.items():
            self._writer.add_summary(self._scalars[name].run_one(self._session, value), step)
        self._at_last_point = totals
        self._callbacks.tell("on_metrics", {"step": step} | values)

    def get_state(self) -> dict[str, Any]:
        return dataclasses.asdict(self._at_last_point)

    def set_state(self, state: dict[str, Any]) -> None:
        self._at_last_point = Totals(**state)


class Diagnostics(Hook):
    """Runs the `summaries` op on the latest training batch."""

    def __init__(self, session: v1.Session, summaries: tf.Tensor, period: int) -> None:
        self._session, self._summaries, self._period = session, summaries, period

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer = writer

    def after_round(self, record: Round) -> None:
        if record.last_feed and record.passed_steps(self._period):
            summary = self._session.run(self._summaries, record.last_feed)
            self._writer.add_summary(summary, record.after.step)


class SettingsText(Hook):
    """The settings in force, on the Text tab."""

    def __init__(self, session: v1.Session, values: dict[str, Any]) -> None:
        # Indented, so that Markdown shows it as it is.
        text = "\n".join(f"    --{name}={show(value)}" for name, value in values.items())
        self._session = session
        encoded = tf.constant(text.encode(errors="backslashreplace"), name="summary_inputs/text")
        self._summary = v1.summary.text("settings", encoded)

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        # A resume tells TensorBoard that new events begin after the checkpoint's step.
        step = position.step + 1 if position.step else 0
        writer.add_summary(self._session.run(self._summary), step)
