"""Adam (Kingma and Ba 2015, Algorithm 1)."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.optimizers.base import Gradients, Optimizer, count_step
from utils.system.tensorflow_loader import tf, v1

BETA1, BETA2 = 0.9, 0.999


@dataclass(frozen=True)
class Adam(Optimizer):
    optimizer_epsilon: float

    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        # TensorFlow adds epsilon before it corrects the second moment's bias, so at first epsilon
        # counts 30 times too much. Scaling it gives the paper's rule, which the recipes assume.
        epsilon = self.optimizer_epsilon * tf.cast(tf.sqrt(1 - BETA2 ** count_step()), tf.float32)
        adam = v1.train.AdamOptimizer(learning_rate, BETA1, BETA2, epsilon)
        return adam.apply_gradients(gradients)
