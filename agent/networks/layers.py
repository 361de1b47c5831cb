"""Convolutions, dense and noisy layers, and layer norm, on `get_variable`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from agent.networks.layer_list import Layer
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf, v1

_SMALL_OUTPUT = 0.07  # Q starts near 0, so the first rewards are not lost in its noise.
_LARGE_KERNEL = 500_000  # Weights.


@dataclass(frozen=True)
class Layers:
    """Makes layers in the current variable scope, with one scheme of initial weights."""

    init: str
    seed: int
    noisy: bool
    noisy_sigma: float
    shared_bias: bool

    def conv(self, x: tf.Tensor, layer: Layer) -> tf.Tensor:
        kernel = self._kernel([layer.kernel, layer.kernel, x.shape[-1], layer.units])
        bias = self._bias([layer.units], kernel)
        if layer.kernel == layer.stride == 1:
            # This is a dense layer at every place, and takes half the time when written as one.
            y = tf.reshape(x, [-1, x.shape[-1]]) @ tf.reshape(kernel, [-1, layer.units])
            return tf.reshape(tf.nn.bias_add(y, bias), [-1, *x.shape[1:-1], layer.units])
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, layer.stride, layer.padding.upper()), bias)

    def difference_conv(self, x: tf.Tensor, layer: Layer, frames: int) -> tf.Tensor:
        """A convolution of the changes between a stack's frames, and of its newest frame.

        Successive frames are nearly equal, so a plain kernel is slow to learn motion. Taking the
        differences is linear, so it is done to the small kernel in place of the large images.
        """
        side, depth = layer.kernel, x.shape[-1]
        learned = self._kernel([side, side, depth, layer.units])
        changes = np.eye(frames, k=1) - np.eye(frames)
        changes[-1, -1] = 1
        to_frames = np.kron(changes, np.eye(depth // frames)).T.astype(np.float32)
        # This is `to_frames @ learned`, which is too small to be worth a call of oneDNN.
        kernel = tf.reduce_sum(to_frames[:, :, None] * learned[:, :, None], axis=3)
        if layer.stride == side and x.shape[2] % side == 0 and layer.padding == "valid":
            # Patches that do not overlap can be read as `side` times as many channels, which
            # fills the processor's vector registers.
            x = tf.reshape(x, [-1, x.shape[1], x.shape[2] // side, side * depth])
            kernel = tf.reshape(kernel, [side, 1, side * depth, layer.units])
            x = tf.nn.conv2d(x, kernel, [1, side, 1, 1], "VALID")
        else:
            x = tf.nn.conv2d(x, kernel, layer.stride, layer.padding.upper())
        return tf.nn.bias_add(x, self._bias([layer.units], learned))

    def noiseless_dense(self, x: tf.Tensor, units: int) -> tf.Tensor:
        kernel = self._kernel([x.shape[-1], units])
        return tf.nn.bias_add(x @ kernel, self._bias([units], kernel))

    def dense(
        self, x: tf.Tensor, units: int, noise: Noise | None, is_output: bool = False
    ) -> tf.Tensor:
        """Under --noisy, with factorised Gaussian weight noise (Fortunato et al. 2018).

        Without `noise` it uses the mean weights.
        """
        inputs = x.shape[-1]
        bias_shape = [1 if is_output and self.shared_bias else units]
        kernel = self._kernel([inputs, units], is_output)
        bias = self._bias(bias_shape, kernel)
        y = tf.nn.bias_add(_product(x, kernel), tf.broadcast_to(bias, [units]))
        if not self.noisy:
            return y
        sigma = self.noisy_sigma / math.sqrt(inputs)
        kernel_sigma = _constant("kernel_sigma", [inputs, units], sigma)
        bias_sigma = _constant("bias_sigma", bias_shape, sigma)
        if noise is None:
            return y
        noise_in, noise_out = (
            _signed_root(tf.random.stateless_normal([size], noise.key(side)))
            for size, side in ((inputs, "in"), (units, "out"))
        )
        return y + (_product(x * noise_in, kernel_sigma) + bias_sigma) * noise_out

    def _kernel(self, shape: list[int], is_output: bool = False) -> tf.Variable:
        if self.init == "orthogonal":  # The actions start nearly alike, and a value at full size.
            return self._orthogonal(shape, (1 if shape[-1] == 1 else 0.01) if is_output else 2**0.5)
        fan_in = math.prod(shape[:-1])
        fan_out = math.prod(shape[:-2]) * shape[-1]
        limit = {
            "uniform": math.sqrt(1 / fan_in),
            "glorot": math.sqrt(6 / (fan_in + fan_out)),
            "he": math.sqrt(6 / fan_in) * (_SMALL_OUTPUT if is_output else 1),
        }[self.init]
        return self.uniform("kernel", shape, limit)

    def _bias(self, shape: list[int], kernel: tf.Variable) -> tf.Variable:
        """`uniform` is PyTorch's scheme, which draws the biases too. The others start them at 0."""
        if self.init != "uniform":
            return _constant("bias", shape, 0.0)
        return self.uniform("bias", shape, math.sqrt(1 / math.prod(kernel.shape[:-1])))

    def uniform(self, name: str, shape: list[int], limit: float) -> tf.Variable:
        return self._drawn(
            name, shape, lambda key: tf.random.stateless_uniform(shape, key, -limit, limit)
        )

    def _orthogonal(self, shape: list[int], gain: float) -> tf.Variable:
        """Its columns, or its rows if those are fewer, are perpendicular (Saxe et al. 2014)."""
        rows, columns = math.prod(shape[:-1]), shape[-1]

        def draw(key: tf.Tensor) -> tf.Tensor:
            q, r = tf.linalg.qr(tf.random.stateless_normal(sorted([rows, columns])[::-1], key))
            q *= tf.sign(tf.linalg.diag_part(r))
            return gain * tf.reshape(q if rows >= columns else tf.transpose(q), shape)

        return self._drawn("kernel", shape, draw)

    def _drawn(
        self, name: str, shape: list[int], draw: Callable[[tf.Tensor], tf.Tensor]
    ) -> tf.Variable:
        # The draw depends on the layer's name but not the network's, so that the online and target
        # networks start equal.
        layer = v1.get_variable_scope().name.partition("/")[2]
        stream = layer if name == "kernel" else f"{layer}/{name}"
        return v1.get_variable(
            name, shape, initializer=lambda *_, **__: draw(Noise(self.seed).key(stream))
        )


def activate(x: tf.Tensor, activation: str) -> tf.Tensor:
    return x if activation == "linear" else getattr(tf.nn, activation)(x)


def flatten(x: tf.Tensor) -> tf.Tensor:
    return x if x.shape.rank == 2 else tf.reshape(x, [-1, math.prod(x.shape[1:])])


def layer_norm(x: tf.Tensor) -> tf.Tensor:
    """Over the last axis: a dense layer's units, or the filters at each position."""
    centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), axis=-1, keepdims=True)
    scale = _constant("norm_scale", x.shape[-1:], 1.0)
    offset = _constant("norm_offset", x.shape[-1:], 0.0)
    return tf.nn.bias_add(centred * tf.math.rsqrt(variance + 1e-5) * scale, offset)


def _product(x: tf.Tensor, kernel: tf.Variable | tf.Tensor) -> tf.Tensor:
    """`x @ kernel`. TensorFlow's own gradient for `x` multiplies by the kernel's transpose. With a
    large kernel and a small batch, transposing the batch in its place takes half the time."""
    if not isinstance(kernel, tf.Variable) or math.prod(kernel.shape) < _LARGE_KERNEL:
        return x @ kernel

    weights = kernel.value()
    with v1.get_default_graph().gradient_override_map({"MatMul": _batch_transposing_gradient()}):
        return x @ weights


@functools.cache
def _batch_transposing_gradient() -> str:
    """Its name. `tf.custom_gradient` would register one for each call, and keep its graph alive."""

    def gradients(op: tf.Operation, dy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        x, w = op.inputs
        return tf.transpose(tf.matmul(w, dy, transpose_b=True)), tf.matmul(x, dy, transpose_a=True)

    tf.RegisterGradient(name := "QarcadeLargeKernel")(gradients)
    return name


def _signed_root(x: tf.Tensor) -> tf.Tensor:
    return tf.sign(x) * tf.sqrt(tf.abs(x))


def _constant(name: str, shape: list[int], value: float) -> tf.Variable:
    return v1.get_variable(name, shape, initializer=v1.constant_initializer(value))
