"""A policy with no critic: each action's logit, or its Gaussian's mean."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.heads.base import Head, Loss, Prediction, Returns, Streams
from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class ActorHead(Head):
    is_policy = True
    has_value = False

    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        outputs = streams(features, 1)
        return Prediction(outputs[:, :, 0], outputs, tf.ones_like(outputs))

    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        raise NotImplementedError("it predicts no returns; the actor's loss is the algorithm's")
