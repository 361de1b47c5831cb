"""The mean return, Q (Mnih et al. 2015)."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks import losses
from agent.networks.heads import value_scale
from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams, mix
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class ScalarHead(Head):
    huber_delta: float
    output_relu: bool
    value_knee: float

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        atoms = value_scale.to_returns(streams(features, 1), self.value_knee)
        if self.output_relu:
            atoms = tf.nn.relu(atoms)
        return Prediction(tf.squeeze(atoms, axis=2), atoms, tf.ones_like(atoms))

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        q = mix(prediction.atoms, taken)
        td_errors = tf.squeeze(value_scale.relative(target.atoms - q, q, self.value_knee), axis=1)
        return Loss(losses.huber(td_errors, self.huber_delta), tf.abs(td_errors))
