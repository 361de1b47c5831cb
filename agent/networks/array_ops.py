"""Operations over the last axis, the actions, of a tensor or a NumPy array."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from utils.system.tensorflow_loader import tf

Array = Any  # A tf.Tensor or an np.ndarray.


def total(x: Array) -> Array:
    return x.sum(axis=-1) if isinstance(x, np.ndarray) else tf.reduce_sum(x, axis=-1)


def largest(x: Array) -> Array:
    return x.max(axis=-1) if isinstance(x, np.ndarray) else tf.reduce_max(x, axis=-1)


def at_least(x: Array, floor: float) -> Array:
    return np.maximum(x, floor) if isinstance(x, np.ndarray) else tf.maximum(x, floor)


def one_hot_argmax(x: Array) -> Array:
    if isinstance(x, np.ndarray):
        return (np.arange(x.shape[-1]) == x.argmax(axis=-1, keepdims=True)).astype(float)
    return tf.one_hot(tf.argmax(x, axis=-1), x.shape[-1])


def log_softmax(x: Array) -> Array:
    return scipy.special.log_softmax(x, -1) if isinstance(x, np.ndarray) else tf.nn.log_softmax(x)


def softmax_and_entropy(x: Array) -> tuple[Array, Array]:
    if isinstance(x, np.ndarray):
        probs = scipy.special.softmax(x, axis=-1)
        return probs, total(scipy.special.entr(probs))
    probs = tf.exp(log_probs := log_softmax(x))
    return probs, -total(probs * log_probs)


def argmax(x: Array) -> Array:
    return x.argmax(axis=-1) if isinstance(x, np.ndarray) else tf.argmax(x, axis=-1)


def pick(x: Array, indices: Array) -> Array:
    """One entry of each row."""
    if isinstance(x, np.ndarray):
        return np.take_along_axis(x, np.asarray(indices, int)[..., None], axis=-1)[..., 0]
    return total(x * tf.one_hot(tf.cast(indices, tf.int32), x.shape[-1]))


def exp(x: Array) -> Array:
    return np.exp(x) if isinstance(x, np.ndarray) else tf.exp(x)


def tanh(x: Array) -> Array:
    return np.tanh(x) if isinstance(x, np.ndarray) else tf.tanh(x)


def as_float(x: Array) -> Array:
    return x.astype(np.float32) if isinstance(x, np.ndarray) else tf.cast(x, tf.float32)


def join(parts: list[Array]) -> Array:
    return np.concatenate(parts, -1) if isinstance(parts[0], np.ndarray) else tf.concat(parts, -1)


def reshape_last(x: Array, count: int, shape: tuple[int, ...]) -> Array:
    """Gives the last `count` axes that shape. A tensor has one axis before them."""
    if isinstance(x, np.ndarray):
        return x.reshape(*x.shape[:-count], *shape)
    return tf.reshape(x, [-1, *shape])
