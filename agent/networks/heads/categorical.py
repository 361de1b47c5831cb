"""C51: probabilities on a fixed support (Bellemare et al. 2017)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from agent.networks import losses
from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams, mix
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class CategoricalHead(Head):
    atoms: int
    v_min: float
    v_max: float

    distributional = True

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        logits = streams(features, self.atoms)
        probs = tf.nn.softmax(logits)
        atoms = tf.zeros_like(probs) + self._support()
        return Prediction(tf.reduce_sum(probs * self._support(), 2), atoms, probs, logits=logits)

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        projected = losses.project(target.atoms, target.probs, self._support())
        loss = losses.cross_entropy(mix(prediction.logits, taken), projected)
        return Loss(loss, loss)

    @property
    def outputs_per_action(self) -> int:
        return self.atoms

    def _support(self) -> tf.Tensor:
        return tf.constant(np.linspace(self.v_min, self.v_max, self.atoms), tf.float32)
