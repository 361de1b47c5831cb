"""IQN: the return at any level, which is an input (Dabney et al. 2018b)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from agent.networks.heads.base import Prediction, Streams
from agent.networks.heads.quantile import QuantileHead
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf, v1

_COSINES = 64


@dataclass(frozen=True)
class ImplicitQuantileHead(QuantileHead):
    iqn_samples: int

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        if noise is None:
            taus = self._midpoints()
        else:
            shape = [tf.shape(features)[0], self.iqn_samples]
            taus = tf.random.stateless_uniform(shape, noise.key("taus"))
        # Each level is embedded by its cosines (eq. 4), and scales a copy of the features.
        count, width = taus.shape[1], features.shape[1]
        frequencies = math.pi * np.arange(1, _COSINES + 1, dtype=np.float32)
        cosines = tf.cos(tf.reshape(taus, [-1, 1]) * frequencies)
        with v1.variable_scope("tau_embedding"):
            embedding = tf.nn.relu(layers.noiseless_dense(cosines, width))
        mixed = features[:, None] * tf.reshape(embedding, [-1, count, width])
        outputs = streams(tf.reshape(mixed, [-1, width]), 1)
        atoms = tf.transpose(tf.reshape(outputs, [-1, count, outputs.shape[1]]), [0, 2, 1])
        return self._prediction(atoms, taus)

    @property
    def outputs_per_action(self) -> int:
        return self.iqn_samples

    @property
    def stream_passes(self) -> int:
        return self.iqn_samples
