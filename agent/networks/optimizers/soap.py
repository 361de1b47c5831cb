"""SOAP, one-sided: Adam in the eigenbasis of a kernel's gradients (Vyas et al. 2024).

A layer's inputs are correlated, so a few directions of its kernel get large gradients and the rest
learn slowly. Adam evens out only the coordinate axes. SOAP first turns the axes to those
directions: the eigenvectors of the running mean of G G^T, where G is the gradient as a matrix of
inputs by outputs. Large kernels and biases get plain Adam.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from agent.networks.optimizers.base import Gradients, Optimizer, count_step, slot
from utils.system.tensorflow_loader import tf, v1

_BETA1, _BETA2, _COVARIANCE_DECAY = 0.9, 0.99, 0.97
_MAX_INPUTS = 300  # The cost grows with their square.
_WARM_UP, _BASIS_PERIOD = 20, 40  # In updates.


@dataclass(frozen=True)
class SOAP(Optimizer):
    optimizer_epsilon: float

    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        t = tf.cast(count_step(), tf.float32)
        rate = learning_rate * tf.minimum(1.0, t / _WARM_UP)
        updates, rotated = [], []
        for gradient, variable in gradients:
            if variable.shape.rank > 1 and math.prod(variable.shape[:-1]) <= _MAX_INPUTS:
                rotated.append(_RotatedKernel(variable))
                updates.append(rotated[-1].step(gradient, rate, t, self.optimizer_epsilon))
            else:
                updates.append(self._adam_step(gradient, variable, rate, t))
        # The first gradients change quickly, so the basis follows them more often.
        is_due = tf.equal(t % tf.where(t <= _WARM_UP, 4.0, float(_BASIS_PERIOD)), 0)
        with tf.control_dependencies(updates):
            return tf.cond(is_due, lambda: tf.group([k.renew_basis() for k in rotated]), tf.no_op)

    def _adam_step(
        self, gradient: tf.Tensor, variable: tf.Variable, rate: tf.Tensor, t: tf.Tensor
    ) -> tf.Operation:
        mean, square = (slot(f"{variable.op.name}/SOAP_{name}", variable.shape) for name in "mv")
        return tf.raw_ops.ResourceApplyAdam(
            var=variable.handle, m=mean.handle, v=square.handle, grad=gradient, lr=rate,
            beta1=_BETA1, beta2=_BETA2, beta1_power=_BETA1**t, beta2_power=_BETA2**t,
            epsilon=self.optimizer_epsilon,
        )  # fmt: skip


class _RotatedKernel:
    """One kernel's state. Both of Adam's moments are kept in the rotated axes."""

    def __init__(self, kernel: tf.Variable) -> None:
        self._kernel, name = kernel, f"{kernel.op.name}/SOAP"
        inputs, outputs = math.prod(kernel.shape[:-1]), kernel.shape[-1]
        self._mean, self._square = (slot(f"{name}_{moment}", [inputs, outputs]) for moment in "mv")
        self._covariance = slot(f"{name}_covariance", [inputs, inputs])
        identity = v1.initializers.identity()
        self._basis = slot(f"{name}_basis", [inputs, inputs], initializer=identity)

    def step(
        self, gradient: tf.Tensor, rate: tf.Tensor, t: tf.Tensor, epsilon: float
    ) -> tf.Operation:
        g = tf.reshape(gradient, self._mean.shape)
        rotated = tf.matmul(self._basis, g, transpose_a=True)
        mean = _BETA1 * self._mean + (1 - _BETA1) * rotated
        square = _BETA2 * self._square + (1 - _BETA2) * tf.square(rotated)
        direction = self._basis @ (mean / (tf.sqrt(square) + epsilon))
        size = rate * tf.sqrt(1 - _BETA2**t) / (1 - _BETA1**t)
        # The basis does not depend on the covariance's scale, so a decayed sum serves as the mean.
        covariance = _COVARIANCE_DECAY * self._covariance + tf.matmul(g, g, transpose_b=True)
        return tf.group(
            self._kernel.assign_sub(size * tf.reshape(direction, self._kernel.shape)),
            self._mean.assign(mean),
            self._square.assign(square),
            self._covariance.assign(covariance),
        )

    def renew_basis(self) -> tf.Operation:
        """One step of power iteration toward the eigenvectors (the paper's Algorithm 4)."""
        old, covariance = self._basis.read_value(), self._covariance.read_value()
        # The small multiple of the identity keeps directions that have had no gradient yet.
        moved = covariance @ old / (tf.linalg.trace(covariance) + 1e-30) + 1e-6 * old
        largest_first = tf.argsort(-tf.reduce_sum(old * moved, axis=0), stable=True)
        new, _ = tf.linalg.qr(tf.gather(moved, largest_first, axis=1))
        turn = tf.matmul(new, old, transpose_a=True)
        return tf.group(
            self._basis.assign(new),
            self._mean.assign(turn @ self._mean),
            self._square.assign(tf.square(turn) @ self._square),
        )
