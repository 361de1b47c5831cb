"""SAC's actor: a Gaussian whose mean and spread both depend on the state (Haarnoja et al. 2018)."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.heads.actor import ActorHead
from agent.networks.heads.base import Prediction, Streams
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf

_LOG_STD_RANGE = -20.0, 2.0  # As in the authors' code.


@dataclass(frozen=True)
class SquashedHead(ActorHead):
    is_squashed = True

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        mean, log_std = tf.unstack(streams(features, 2), axis=2)
        outputs = tf.concat([mean, tf.clip_by_value(log_std, *_LOG_STD_RANGE)], axis=1)
        return Prediction(outputs, mean[:, :, None], tf.ones_like(mean)[:, :, None])

    @property
    def outputs_per_action(self) -> int:
        return 2
