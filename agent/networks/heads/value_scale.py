"""--value_knee: outputs that stand for returns of any size.

A head's output z stands for the return knee * sinh(z), which is even up to about the knee and
exponential beyond it. Each error is then divided by that curve's slope at the prediction, so a
state whose return is huge counts for no more than any other.

The divisor depends on the prediction and not on the target, so the loss is still least at the mean
return. Fitting z to asinh(target / knee) would be least elsewhere, and make the agent shun risk.
"""

from __future__ import annotations

import numpy as np

from utils.system.tensorflow_loader import tf

_LARGEST_OUTPUT = 20.0  # It stands for 2.4e8 knees.


def to_returns(outputs: tf.Tensor, knee: float) -> tf.Tensor:
    """A knee of 0 leaves them as they are."""
    if not knee:
        return outputs
    return knee * tf.sinh(tf.clip_by_value(outputs, -_LARGEST_OUTPUT, _LARGEST_OUTPUT))


def relative(errors: tf.Tensor, predicted: tf.Tensor, knee: float) -> tf.Tensor:
    """The `errors` of `predicted` returns, in units of the output."""
    return errors / tf.stop_gradient(tf.sqrt(knee**2 + tf.square(predicted))) if knee else errors


def spaced(low: float, high: float, count: int, knee: float) -> np.ndarray:
    """Returns whose outputs are evenly spaced."""
    if not knee:
        return np.linspace(low, high, count)
    outputs = np.linspace(np.arcsinh(low / knee), np.arcsinh(high / knee), count)
    return np.asarray(knee * np.sinh(outputs))


def prior_logits(returns: np.ndarray, knee: float) -> np.ndarray:
    """Added to the logits of a wide range of `returns`, so that the huge ones start unlikely.
    Otherwise the least chance of one would swamp the mean."""
    return np.asarray(-np.log1p((returns / knee) ** 2), np.float32)
