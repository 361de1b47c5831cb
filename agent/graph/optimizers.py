"""One optimizer step as an op."""

import tensorflow as tf
from tensorflow.compat import v1

from settings import Settings

_BETA1, _BETA2 = 0.9, 0.999


def apply_gradients(
    pairs: list[tuple[tf.Tensor, tf.Variable]], learning_rate: tf.Tensor, settings: Settings
) -> tf.Operation:
    epsilon = settings.optimizer_epsilon
    if settings.optimizer == "radam":
        return _radam(pairs, learning_rate, epsilon)
    if settings.optimizer == "rmsprop":
        decay = settings.rmsprop_decay
        optimizer = v1.train.RMSPropOptimizer(learning_rate, decay, epsilon=epsilon, centered=True)
        return optimizer.apply_gradients(pairs)
    # TensorFlow adds epsilon before correcting the second moment's bias, which inflates it 30-fold
    # at first. Scaling it gives Algorithm 1 of Kingma and Ba 2015, which the recipes assume.
    scaled = epsilon * tf.cast(tf.sqrt(1 - _BETA2 ** _count_step()), tf.float32)
    return v1.train.AdamOptimizer(learning_rate, _BETA1, _BETA2, scaled).apply_gradients(pairs)


def _count_step() -> tf.Tensor:
    """The number of this update, from 1."""
    return _slot("optimizer_steps", [], tf.float64).assign_add(1.0).value()


def _slot(name: str, shape: list[int], dtype: tf.DType = tf.float32) -> tf.Variable:
    zeros = v1.zeros_initializer(dtype)
    return v1.get_variable(name, shape, dtype, zeros, trainable=False, use_resource=True)


def _radam(
    pairs: list[tuple[tf.Tensor, tf.Variable]], learning_rate: tf.Tensor, epsilon: float
) -> tf.Operation:
    """Rectified Adam (Liu et al. 2020, Algorithm 2), with its authors' threshold of 5."""
    t = _count_step()
    rho_limit = 2 / (1 - _BETA2) - 1
    rho = rho_limit - 2 * t * _BETA2**t / (1 - _BETA2**t)
    trusted = rho >= 5
    ratio = (rho - 4) * (rho - 2) * rho_limit / ((rho_limit - 4) * (rho_limit - 2) * rho)
    rectifier = tf.sqrt(tf.where(trusted, ratio, 1))
    rate = learning_rate * tf.cast(rectifier / (1 - _BETA1**t), tf.float32)
    square_bias = tf.cast(1 - _BETA2**t, tf.float32)
    updates = []
    for gradient, variable in pairs:
        mean = _slot(f"{variable.op.name}/RAdam", variable.shape)
        square = _slot(f"{variable.op.name}/RAdam_1", variable.shape)
        new_mean = _BETA1 * mean + (1 - _BETA1) * gradient
        new_square = _BETA2 * square + (1 - _BETA2) * tf.square(gradient)
        scale = tf.where(trusted, tf.sqrt(new_square / square_bias) + epsilon, 1)
        step = rate * new_mean / scale
        updates += [mean.assign(new_mean), square.assign(new_square), variable.assign_sub(step)]
    return tf.group(updates)
