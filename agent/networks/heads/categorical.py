"""C51: probabilities on a fixed support (Bellemare et al. 2017)."""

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
class CategoricalHead(Head):
    atoms: int
    v_min: float
    v_max: float
    value_knee: float

    distributional = True

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        logits = streams(features, self.atoms)
        if self.value_knee:
            logits += value_scale.prior_logits(self._support(), self.value_knee)
        probs, support = tf.nn.softmax(logits), tf.constant(self._support(), tf.float32)
        atoms = tf.zeros_like(probs) + support
        return Prediction(tf.reduce_sum(probs * support, 2), atoms, probs, logits=logits)

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        if self.value_knee:
            projected = losses.project_unevenly(*target, self._support())
        else:
            projected = losses.project(*target, tf.constant(self._support(), tf.float32))
        loss = losses.cross_entropy(mix(prediction.logits, taken), projected)
        return Loss(loss, loss)

    @property
    def outputs_per_action(self) -> int:
        return self.atoms

    def _support(self) -> np.ndarray:
        return value_scale.spaced(self.v_min, self.v_max, self.atoms, self.value_knee)
