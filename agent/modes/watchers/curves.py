"""TensorBoard's view of learning: curves at --log_freq, health checks at --diagnostics_freq."""

import dataclasses
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1

from agent import schedules
from agent.graph.diagnostics import build_diagnostics
from agent.graph.training import TrainingGraph
from agent.loop import Loop
from settings import Settings, show
from utils.summaries import Scalars


class Curves:
    def __init__(
        self, settings: Settings, loop: Loop, session: v1.Session, graph: TrainingGraph
    ) -> None:
        self._settings, self._loop, self._session = settings, loop, session
        self._schedules = Scalars(["learning/epsilon", "learning/learning_rate"])
        self._means = Scalars(["learning/loss", "learning/mean_q"])
        names = loop.envs.spec.action_names
        self._diagnostics = build_diagnostics(graph, names, settings.frame_stack)
        # Indented, so that Markdown shows it as it is.
        lines = [f"    --{name}={show(v)}" for name, v in dataclasses.asdict(settings).items()]
        self._text = v1.summary.text(
            "settings", tf.constant("\n".join(lines), name="summary_inputs/text")
        )
        self._at_last_point = loop.learner.updater.get_state()

    def start(self, writer: v1.summary.FileWriter) -> None:
        self._writer = writer
        step = self._loop.step
        # A resume tells TensorBoard that new events begin after the checkpoint's step.
        writer.add_summary(self._session.run(self._text), step + 1 if step else 0)

    def after_round(self) -> None:
        settings, step, updater = self._settings, self._loop.step, self._loop.learner.updater
        before = step - settings.num_envs
        if schedules.crossings(settings.log_freq, before, step):
            self._write_curves(step)
        if updater.last_feed and schedules.crossings(settings.diagnostics_freq, before, step):
            self._writer.add_summary(self._session.run(self._diagnostics, updater.last_feed), step)

    def get_state(self) -> dict[str, Any]:
        return dict(self._at_last_point)

    def set_state(self, state: dict[str, Any]) -> None:
        self._at_last_point = state

    def _write_curves(self, step: int) -> None:
        values = {
            "learning/epsilon": schedules.epsilon(self._settings, step),
            "learning/learning_rate": schedules.learning_rate(self._settings, step),
        }
        self._writer.add_summary(self._schedules.run(self._session, values), step)
        then, now = self._at_last_point, self._loop.learner.updater.get_state()
        if updates := now["updates"] - then["updates"]:
            means = {
                "learning/loss": (now["loss_sum"] - then["loss_sum"]) / updates,
                "learning/mean_q": (now["q_sum"] - then["q_sum"]) / updates,
            }
            self._writer.add_summary(self._means.run(self._session, means), step)
        self._at_last_point = now
