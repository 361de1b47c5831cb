"""An actor and a critic: each action's logit, and the state's value (Mnih et al. 2016)."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks import losses
from agent.networks.heads import value_scale
from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class PolicyHead(Head):
    huber_delta: float
    value_knee: float

    is_policy = True

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        outputs = streams(features, 1, and_value=True)
        logits, value = outputs[:, :-1], value_scale.to_returns(outputs[:, -1, 0], self.value_knee)
        return Prediction(logits[:, :, 0], logits, tf.ones_like(logits), value=value)

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        """The critic's squared error. The actor's loss is the algorithm's."""
        errors = target.atoms[:, 0] - prediction.value
        errors = value_scale.relative(errors, prediction.value, self.value_knee)
        return Loss(2 * losses.huber(errors, self.huber_delta), tf.abs(errors))
