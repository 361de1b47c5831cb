"""What the network predicts for each action, and the loss that trains it.

Every head predicts returns as atoms with probabilities, so one TD target serves them all.
To add a head, write a class here, list it in HEADS, and add its name to --head's choices.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from agent.graph import layers, losses
from agent.graph.noise import Noise
from settings import Settings

# The network's last layers: features [batch, width] and a size k -> outputs [batch, actions, k].
Streams = Callable[[tf.Tensor, int], tf.Tensor]


@dataclass(frozen=True)
class Prediction:
    q: tf.Tensor  # [batch, actions]
    atoms: tf.Tensor  # [batch, actions, k]
    probs: tf.Tensor  # [batch, actions, k]
    logits: tf.Tensor | None = None  # C51's.
    taus: tf.Tensor | None = None  # Quantile levels, [batch or 1, k].


class Returns(NamedTuple):
    """One distribution of returns for each example: both [batch, k]."""

    atoms: tf.Tensor
    probs: tf.Tensor


class Loss(NamedTuple):
    """Both [batch]."""

    values: tf.Tensor
    priorities: tf.Tensor


class Head(Protocol):
    def predict(self, features: tf.Tensor, streams: Streams, noise: Noise | None) -> Prediction:
        """Without `noise`, the deterministic prediction used in play."""

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        """`taken` is the actions, one-hot."""


def mix(values: tf.Tensor, policy: tf.Tensor) -> tf.Tensor:
    """Averages [batch, actions, k] over the actions, with weights [batch, actions]."""
    return tf.reduce_sum(values * policy[:, :, None], axis=1)


@dataclass(frozen=True)
class ScalarHead:
    """The mean return (Mnih et al. 2015)."""

    settings: Settings

    def predict(self, features: tf.Tensor, streams: Streams, noise: Noise | None) -> Prediction:
        atoms = streams(features, 1)
        if self.settings.output_relu:
            atoms = tf.nn.relu(atoms)
        return Prediction(tf.squeeze(atoms, axis=2), atoms, tf.ones_like(atoms))

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        td_errors = tf.squeeze(target.atoms - mix(prediction.atoms, taken), axis=1)
        return Loss(losses.huber(td_errors, self.settings.huber_delta), tf.abs(td_errors))


@dataclass(frozen=True)
class CategoricalHead:
    """C51: probabilities on a fixed support (Bellemare et al. 2017)."""

    settings: Settings

    def predict(self, features: tf.Tensor, streams: Streams, noise: Noise | None) -> Prediction:
        logits = streams(features, self.settings.atoms)
        probs = tf.nn.softmax(logits)
        atoms = tf.zeros_like(probs) + self._support()
        return Prediction(tf.reduce_sum(probs * self._support(), 2), atoms, probs, logits=logits)

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        projected = losses.project(target.atoms, target.probs, self._support())
        loss = losses.cross_entropy(mix(prediction.logits, taken), projected)
        return Loss(loss, loss)

    def _support(self) -> tf.Tensor:
        settings = self.settings
        return tf.constant(np.linspace(settings.v_min, settings.v_max, settings.atoms), tf.float32)


@dataclass(frozen=True)
class QuantileHead:
    """QR-DQN: returns at fixed, evenly spaced levels (Dabney et al. 2018a)."""

    settings: Settings

    def predict(self, features: tf.Tensor, streams: Streams, noise: Noise | None) -> Prediction:
        return self._prediction(streams(features, self.settings.quantiles), self._midpoints())

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        quantiles, kappa = mix(prediction.atoms, taken), self.settings.quantile_kappa
        loss = losses.quantile_huber(quantiles, prediction.taus, target.atoms, kappa)
        return Loss(loss, loss)

    def _midpoints(self) -> tf.Tensor:
        count = self.settings.quantiles
        return tf.constant((np.arange(count)[None] + 0.5) / count, tf.float32)

    def _prediction(self, atoms: tf.Tensor, taus: tf.Tensor) -> Prediction:
        probs = tf.ones_like(atoms) / atoms.shape[2]
        return Prediction(tf.reduce_mean(atoms, axis=2), atoms, probs, taus=taus)


class ImplicitQuantileHead(QuantileHead):
    """IQN: the return at any level, which is an input (Dabney et al. 2018b)."""

    COSINES = 64

    def predict(self, features: tf.Tensor, streams: Streams, noise: Noise | None) -> Prediction:
        if noise is None:
            taus = self._midpoints()
        else:
            shape = [tf.shape(features)[0], self.settings.iqn_samples]
            taus = tf.random.stateless_uniform(shape, noise.key("taus"))
        count, width = taus.shape[1], features.shape[1]
        frequencies = math.pi * np.arange(1, self.COSINES + 1, dtype=np.float32)
        cosines = tf.cos(tf.reshape(taus, [-1, 1]) * frequencies)
        with tf.compat.v1.variable_scope("tau_embedding"):
            embedding = tf.nn.relu(layers.noiseless_dense(cosines, width, self.settings))
        mixed = features[:, None] * tf.reshape(embedding, [-1, count, width])
        outputs = streams(tf.reshape(mixed, [-1, width]), 1)
        atoms = tf.transpose(tf.reshape(outputs, [-1, count, outputs.shape[1]]), [0, 2, 1])
        return self._prediction(atoms, taus)


HEADS: dict[str, Callable[[Settings], Head]] = {
    "scalar": ScalarHead,
    "c51": CategoricalHead,
    "qr": QuantileHead,
    "iqn": ImplicitQuantileHead,
}
