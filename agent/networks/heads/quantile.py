"""QR-DQN: returns at fixed, evenly spaced levels (Dabney et al. 2018a)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from agent.networks import losses
from agent.networks.heads import value_scale
from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams, mix
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class QuantileHead(Head):
    quantiles: int
    quantile_kappa: float
    value_knee: float

    distributional = True

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        return self._prediction(streams(features, self.quantiles), self._midpoints())

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        quantiles = mix(prediction.atoms, taken)[:, :, None]
        errors = value_scale.relative(target.atoms[:, None] - quantiles, quantiles, self.value_knee)
        loss = losses.quantile_huber(errors, prediction.taus, self.quantile_kappa)
        return Loss(loss, loss)

    @property
    def outputs_per_action(self) -> int:
        return self.quantiles

    def _midpoints(self) -> tf.Tensor:
        return tf.constant((np.arange(self.quantiles)[None] + 0.5) / self.quantiles, tf.float32)

    def _prediction(self, outputs: tf.Tensor, taus: tf.Tensor) -> Prediction:
        atoms = value_scale.to_returns(outputs, self.value_knee)
        probs = tf.ones_like(atoms) / atoms.shape[2]
        return Prediction(tf.reduce_mean(atoms, axis=2), atoms, probs, taus=taus)
