"""Rectified Adam (Liu et al. 2020, Algorithm 2), with its authors' threshold of 5."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.optimizers.adam import BETA1, BETA2
from agent.networks.optimizers.base import Gradients, Optimizer, count_step, slot
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class RAdam(Optimizer):
    optimizer_epsilon: float

    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        t = count_step()
        rho_limit = 2 / (1 - BETA2) - 1
        rho = rho_limit - 2 * t * BETA2**t / (1 - BETA2**t)
        trusted = rho >= 5
        ratio = (rho - 4) * (rho - 2) * rho_limit / ((rho_limit - 4) * (rho_limit - 2) * rho)
        rectifier = tf.sqrt(tf.where(trusted, ratio, 1))
        rate = learning_rate * tf.cast(rectifier / (1 - BETA1**t), tf.float32)
        square_bias = tf.cast(1 - BETA2**t, tf.float32)
        updates = []
        for gradient, variable in gradients:
            mean = slot(f"{variable.op.name}/RAdam", variable.shape)
            square = slot(f"{variable.op.name}/RAdam_1", variable.shape)
            new_mean = BETA1 * mean + (1 - BETA1) * gradient
            new_square = BETA2 * square + (1 - BETA2) * tf.square(gradient)
            scale = tf.where(trusted, tf.sqrt(new_square / square_bias) + self.optimizer_epsilon, 1)
            step = rate * new_mean / scale
            updates += [mean.assign(new_mean), square.assign(new_square), variable.assign_sub(step)]
        return tf.group(updates)
