"""RMSProp: centred in the DQN paper (Mnih et al. 2015), and plain in A3C's (Mnih et al. 2016)."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.optimizers.base import Gradients, Optimizer
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class RMSProp(Optimizer):
    optimizer_epsilon: float
    rmsprop_decay: float
    rmsprop_centered: bool

    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        rmsprop = v1.train.RMSPropOptimizer(
            learning_rate,
            self.rmsprop_decay,
            epsilon=self.optimizer_epsilon,
            centered=self.rmsprop_centered,
        )
        return rmsprop.apply_gradients(gradients)
