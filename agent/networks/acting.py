"""The part of the graph that acting needs: states in, Q values or a policy out."""

from __future__ import annotations

import dataclasses

from agent.action_layout import ActionLayout
from agent.networks.forward import Forward
from agent.networks.inputs import Inputs
from agent.networks.network import Blueprint, Network
from agent.states import Layout
from settings import Settings
from utils.system.tensorflow_loader import tf, v1

ONLINE = "online"


def play_variables(inputs: Inputs, network: Network) -> dict[str, tf.Variable]:
    """A moving average is saved under the online names too, so play need not know of it."""
    return inputs.variables | {f"{ONLINE}/{name}": v for name, v in network.variables.items()}


class ActingGraph:
    """The deterministic pass of `network`. Its variables are what a play checkpoint holds."""

    def __init__(self, inputs: Inputs, network: Network) -> None:
        with tf.name_scope("play"):
            self.states = inputs.placeholder("states")
            self._seen = inputs(self.states)
            self.prediction = network(self._seen)
            self.head, self._is_continuous = network.blueprint.head, network.num_means > 0
            unit = inputs.variables.get("reward_unit")
            if unit is not None and self.head.has_value:  # Back to the env's own.
                names = ("q", "atoms") if self.prediction.value is None else ("value",)
                returns = {name: getattr(self.prediction, name) * unit for name in names}
                self.prediction = dataclasses.replace(self.prediction, **returns)
        self.variables = play_variables(inputs, network)

    @classmethod
    def alone(cls, settings: Settings, layout: Layout, actions: ActionLayout) -> ActingGraph:
        """With no training graph around it."""
        inputs = Inputs.of(settings, layout)
        sizes = actions.num_outputs, actions.num_continuous
        return cls(inputs, Network(ONLINE, Blueprint.of(settings), *sizes))

    def forward(self, session: v1.Session) -> Forward:
        return Forward(session, self.states, self.prediction, is_squashed=self.head.is_squashed)

    def build_saliency(self) -> tf.Tensor:
        """How strongly the best Q, or a continuous policy, depends on each pixel of the stack."""
        with tf.name_scope("saliency"):
            q = self.prediction.q
            watched = tf.abs(self.prediction.atoms) if self._is_continuous else tf.reduce_max(q, 1)
            (gradient,) = tf.gradients(watched, self._seen.frames)
            return tf.reduce_sum(tf.abs(gradient), axis=-1)
