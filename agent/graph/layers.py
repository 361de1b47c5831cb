"""Convolutions, dense and noisy layers, and layer norm, on `get_variable`."""

import math

import tensorflow as tf
from tensorflow.compat import v1

from agent.graph.noise import Noise
from settings import Layer, Settings

ACTIVATIONS = {"relu": tf.nn.relu, "elu": tf.nn.elu, "tanh": tf.tanh, "linear": lambda x: x}

_SMALL_OUTPUT = 0.07  # Q starts near 0, so the first rewards are not lost in its noise.


def conv(x: tf.Tensor, layer: Layer, settings: Settings) -> tf.Tensor:
    kernel = _kernel([layer.kernel, layer.kernel, x.shape[-1], layer.units], settings)
    x = tf.nn.conv2d(x, kernel, layer.stride, layer.padding.upper())
    return tf.nn.bias_add(x, _bias([layer.units], kernel, settings))


def noiseless_dense(x: tf.Tensor, units: int, settings: Settings) -> tf.Tensor:
    kernel = _kernel([x.shape[-1], units], settings)
    return tf.nn.bias_add(x @ kernel, _bias([units], kernel, settings))


def dense(
    x: tf.Tensor, units: int, settings: Settings, noise: Noise | None, is_output: bool = False
) -> tf.Tensor:
    """A dense layer, with factorised Gaussian weight noise under --noisy (Fortunato et al. 2018).

    Without `noise` it uses the mean weights.
    """
    inputs = x.shape[-1]
    bias_shape = [1 if is_output and settings.shared_bias else units]
    kernel = _kernel([inputs, units], settings, is_output)
    bias = _bias(bias_shape, kernel, settings)
    y = tf.nn.bias_add(x @ kernel, tf.broadcast_to(bias, [units]))
    if not settings.noisy:
        return y
    sigma = settings.noisy_sigma / math.sqrt(inputs)
    kernel_sigma = _constant("kernel_sigma", [inputs, units], sigma)
    bias_sigma = _constant("bias_sigma", bias_shape, sigma)
    if noise is None:
        return y
    noise_in, noise_out = (
        _signed_root(tf.random.stateless_normal([size], noise.key(side)))
        for size, side in ((inputs, "in"), (units, "out"))
    )
    return y + ((x * noise_in) @ kernel_sigma + bias_sigma) * noise_out


def layer_norm(x: tf.Tensor) -> tf.Tensor:
    """Over the last axis: a dense layer's units, or the filters at each position."""
    centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), axis=-1, keepdims=True)
    scale = _constant("norm_scale", x.shape[-1:], 1.0)
    offset = _constant("norm_offset", x.shape[-1:], 0.0)
    return tf.nn.bias_add(centred * tf.math.rsqrt(variance + 1e-5) * scale, offset)


def _signed_root(x: tf.Tensor) -> tf.Tensor:
    return tf.sign(x) * tf.sqrt(tf.abs(x))


def _constant(name: str, shape: list[int], value: float) -> tf.Variable:
    return v1.get_variable(name, shape, initializer=v1.constant_initializer(value))


def _kernel(shape: list[int], settings: Settings, is_output: bool = False) -> tf.Variable:
    fan_in = math.prod(shape[:-1])
    fan_out = math.prod(shape[:-2]) * shape[-1]
    limit = {
        "uniform": math.sqrt(1 / fan_in),
        "glorot": math.sqrt(6 / (fan_in + fan_out)),
        "he": math.sqrt(6 / fan_in) * (_SMALL_OUTPUT if is_output else 1),
    }[settings.init]
    return _uniform("kernel", shape, limit, settings.seed)


def _bias(shape: list[int], kernel: tf.Variable, settings: Settings) -> tf.Variable:
    """Torch's scheme draws biases too, which keeps a normalised layer from losing a small input's
    size; the others start at 0."""
    if settings.init != "uniform":
        return _constant("bias", shape, 0.0)
    return _uniform("bias", shape, math.sqrt(1 / math.prod(kernel.shape[:-1])), settings.seed)


def _uniform(name: str, shape: list[int], limit: float, seed: int) -> tf.Variable:
    # Seeded by the name below the network's own, so every copy of the network starts equal.
    layer = v1.get_variable_scope().name.partition("/")[2]
    stream = layer if name == "kernel" else f"{layer}/{name}"

    def initial(*_: object, **__: object) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, Noise(seed).key(stream), -limit, limit)

    return v1.get_variable(name, shape, initializer=initial)
