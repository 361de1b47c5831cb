"""HL-Gauss: the mean return, learned as a classification (Farebrother et al. 2024).

The target is one number, blurred into a histogram, and the loss is cross-entropy. The paper's
bins are even. Ours are even in asinh(return / knee): narrow near 0 and wider far from it, so that
one range serves games of rare and of constant rewards. A knee far above the limit evens them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from agent.networks import losses
from agent.networks.heads import value_scale
from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams, mix
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf

_SIGMA = 0.75  # Of the blur, in bin widths.


@dataclass(frozen=True)
class HistogramHead(Head):
    bins: int
    bin_limit: float
    bin_knee: float
    value_knee: float

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        logits, values = streams(features, self.bins), self._values()
        if self.value_knee:
            logits = logits + value_scale.prior_logits(values, self.value_knee)
        probs = tf.nn.softmax(logits)
        atoms = tf.zeros_like(probs) + values
        return Prediction(tf.reduce_sum(probs * values, axis=2), atoms, probs, logits=logits)

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        returns = tf.reduce_sum(target.atoms * target.probs, axis=1)
        edges = self._edges()
        blurred = losses.gaussian_histogram(
            tf.asinh(returns / self.bin_knee), edges, _SIGMA * (edges[1] - edges[0])
        )
        td_errors = returns - tf.reduce_sum(prediction.q * taken, axis=1)
        return Loss(losses.cross_entropy(mix(prediction.logits, taken), blurred), tf.abs(td_errors))

    @property
    def outputs_per_action(self) -> int:
        return self.bins

    def _edges(self) -> np.ndarray:
        return np.linspace(-1, 1, self.bins + 1) * math.asinh(self.bin_limit / self.bin_knee)

    def _values(self) -> np.ndarray:
        """The return that each bin stands for."""
        edges = self._edges()
        width = edges[1] - edges[0]
        # Blurring and binning before a sinh raise its mean by this factor. Left in, it would act
        # as a larger discount.
        bias = math.exp((_SIGMA * width) ** 2 / 2) * math.sinh(width / 2) / (width / 2)
        return np.asarray(self.bin_knee * np.sinh(edges[:-1] + width / 2) / bias, np.float32)
