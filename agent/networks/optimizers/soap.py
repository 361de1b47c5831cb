"""SOAP: Adam in the eigenbasis of a kernel's gradients (Vyas et al. 2024).

A layer's inputs are correlated, so a few directions of its kernel get large gradients and the rest
learn slowly. Adam evens out only the coordinate axes. SOAP first turns the axes to those
directions: the eigenvectors of the running mean of G G^T, where G is the gradient as a matrix of
inputs by outputs. Large kernels and biases get plain Adam. `soap` turns the inputs' axes alone, and
`soap2` the outputs' too, by G^T G.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from agent.networks.optimizers.base import Gradients, Optimizer, count_step, slot
from utils.system.tensorflow_loader import tf, v1

_BETA1, _BETA2, _COVARIANCE_DECAY = 0.9, 0.99, 0.97
_WARM_UP, _BASIS_PERIOD = 20, 40  # In updates.


@dataclass(frozen=True)
class SOAP(Optimizer):
    optimizer_epsilon: float

    # The most inputs, and outputs, whose axes are turned. The cost grows with their square.
    max_inputs: ClassVar[int] = 300
    max_outputs: ClassVar[int] = 0

    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        t = tf.cast(count_step(), tf.float32)
        rate = learning_rate * tf.minimum(1.0, t / _WARM_UP)
        updates, rotated = [], []
        for gradient, variable in gradients:
            if variable.shape.rank > 1 and math.prod(variable.shape[:-1]) <= self.max_inputs:
                rotated.append(_RotatedKernel(variable, 1 < variable.shape[-1] <= self.max_outputs))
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


@dataclass(frozen=True)
class TwoSidedSOAP(SOAP):
    max_inputs = 512
    max_outputs = 512


class _Axes:
    """The covariance of one side of a kernel's gradients, and an estimate of its eigenvectors."""

    def __init__(self, name: str, size: int) -> None:
        self._covariance = slot(f"{name}_covariance", [size, size])
        self.basis = slot(f"{name}_basis", [size, size], initializer=v1.initializers.identity())

    def add(self, product: tf.Tensor) -> tf.Operation:
        """The basis ignores the covariance's scale, so a decayed sum serves as its mean."""
        return self._covariance.assign(_COVARIANCE_DECAY * self._covariance + product)

    def renew(self) -> tuple[tf.Operation, tf.Tensor]:
        """One step of power iteration (the paper's Algorithm 4), and the turn from the old axes."""
        old, covariance = self.basis.read_value(), self._covariance.read_value()
        # The small multiple of the identity keeps directions that have had no gradient yet.
        moved = covariance @ old / (tf.linalg.trace(covariance) + 1e-30) + 1e-6 * old
        largest_first = tf.argsort(-tf.reduce_sum(old * moved, axis=0), stable=True)
        new, _ = tf.linalg.qr(tf.gather(moved, largest_first, axis=1))
        return self.basis.assign(new), tf.matmul(new, old, transpose_a=True)


class _RotatedKernel:
    """One kernel's state. Both of Adam's moments are kept in the rotated axes."""

    def __init__(self, kernel: tf.Variable, both_sides: bool) -> None:
        self._kernel, name = kernel, f"{kernel.op.name}/SOAP"
        inputs, outputs = math.prod(kernel.shape[:-1]), kernel.shape[-1]
        self._mean, self._square = (slot(f"{name}_{moment}", [inputs, outputs]) for moment in "mv")
        self._inputs = _Axes(name, inputs)
        self._outputs = _Axes(f"{name}_output", outputs) if both_sides else None

    def step(
        self, gradient: tf.Tensor, rate: tf.Tensor, t: tf.Tensor, epsilon: float
    ) -> tf.Operation:
        g = tf.reshape(gradient, self._mean.shape)
        rotated = tf.matmul(self._inputs.basis, g, transpose_a=True)
        covariances = [self._inputs.add(tf.matmul(g, g, transpose_b=True))]
        if self._outputs:
            rotated = rotated @ self._outputs.basis
            covariances.append(self._outputs.add(tf.matmul(g, g, transpose_a=True)))
        mean = _BETA1 * self._mean + (1 - _BETA1) * rotated
        square = _BETA2 * self._square + (1 - _BETA2) * tf.square(rotated)
        direction = self._inputs.basis @ (mean / (tf.sqrt(square) + epsilon))
        if self._outputs:
            direction = tf.matmul(direction, self._outputs.basis, transpose_b=True)
        size = rate * tf.sqrt(1 - _BETA2**t) / (1 - _BETA1**t)
        return tf.group(
            self._kernel.assign_sub(size * tf.reshape(direction, self._kernel.shape)),
            self._mean.assign(mean),
            self._square.assign(square),
            *covariances,
        )

    def renew_basis(self) -> tf.Operation:
        renewed, turn = self._inputs.renew()
        mean, square = turn @ self._mean, tf.square(turn) @ self._square
        if self._outputs:
            also, turn = self._outputs.renew()
            mean = tf.matmul(mean, turn, transpose_b=True)
            square = tf.matmul(square, tf.square(turn), transpose_b=True)
            renewed = tf.group(renewed, also)
        return tf.group(renewed, self._mean.assign(mean), self._square.assign(square))
