"""The gated recurrent unit of --recurrent (Cho et al. 2014)."""

from __future__ import annotations

from agent.networks.layers import Layers
from utils.system.tensorflow_loader import tf, v1

# The update gate starts mostly shut, so that early steps reach late ones before any learning.
_KEEP_BIAS = 2.0


def gru(x: tf.Tensor, hidden: tf.Tensor, starts: tf.Tensor | None, layers: Layers) -> tf.Tensor:
    """Each example's hidden state once it has seen `x`, given the one before.

    With `starts` [time, sequences], the examples are sequences, flattened. Only the first step's
    `hidden` is then read, and it is carried on, cleared wherever a game starts.
    """
    units = hidden.shape[-1]
    with v1.variable_scope("gru_input"):
        inputs = layers.noiseless_dense(x, 3 * units)
    with v1.variable_scope("gru_hidden"):
        kernel = layers.uniform("kernel", [units, 3 * units], units**-0.5)

    def step(before: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
        (x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = (
            tf.split(part, 3, axis=1) for part in (given, before @ kernel)
        )
        keep = tf.sigmoid(x_keep + h_keep + _KEEP_BIAS)
        new = tf.tanh(x_new + tf.sigmoid(x_reset + h_reset) * h_new)
        return keep * before + (1 - keep) * new

    if starts is None:
        return step(hidden, inputs)
    count = tf.shape(starts)[1]
    carried = 1 - tf.cast(starts, tf.float32)[:, :, None]
    sequences = tf.reshape(inputs, [-1, count, 3 * units]), carried
    states = tf.scan(lambda h, now: step(h * now[1], now[0]), sequences, hidden[:count])
    return tf.reshape(states, [-1, units])
