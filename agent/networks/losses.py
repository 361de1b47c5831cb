"""Losses as pure functions. Each returns one value per example; weights and reduction follow."""

from __future__ import annotations

import numpy as np

from utils.system.tensorflow_loader import tf


def huber(errors: tf.Tensor, delta: float) -> tf.Tensor:
    """Half the squared error up to `delta` and linear beyond it; 0 means no linear part."""
    if not delta:
        return 0.5 * tf.square(errors)
    size = tf.abs(errors)
    quadratic = tf.minimum(size, delta)
    return 0.5 * tf.square(quadratic) + delta * (size - quadratic)


def project(atoms: tf.Tensor, probs: tf.Tensor, support: tf.Tensor) -> tf.Tensor:
    """Moves mass at `atoms` [batch, n] onto an even `support` (Bellemare et al. 2017, eq. 7)."""
    atoms.shape.assert_has_rank(2)
    atoms.shape.assert_is_compatible_with(probs.shape)
    last = support.shape[0] - 1
    # In units of the spacing, each atom's two shares add up to 1 even when it hits a point.
    positions = tf.clip_by_value((atoms - support[0]) / (support[-1] - support[0]), 0, 1) * last
    distances = tf.abs(positions[:, :, None] - tf.range(last + 1, dtype=tf.float32))
    return tf.einsum("bi,bij->bj", probs, tf.nn.relu(1 - distances))


def project_unevenly(atoms: tf.Tensor, probs: tf.Tensor, support: np.ndarray) -> tf.Tensor:
    """The same onto any rising `support`. It keeps the mean, too."""
    # The share of an atom's mass that lies beyond each gap.
    gaps = np.diff(support).astype(np.float32)
    beyond = tf.clip_by_value((atoms[:, :, None] - support[:-1].astype(np.float32)) / gaps, 0, 1)
    tails = tf.einsum("bi,bij->bj", probs, beyond)
    return tf.concat([1 - tails[:, :1], tails[:, :-1] - tails[:, 1:], tails[:, -1:]], axis=1)


def gaussian_histogram(means: tf.Tensor, edges: np.ndarray, sigma: float) -> tf.Tensor:
    """Each bin's share of a Gaussian around `means` [batch], cut off at the outer edges."""
    means.shape.assert_has_rank(1)
    means = tf.clip_by_value(means, float(edges[0]), float(edges[-1]))
    below = tf.math.erf((edges.astype(np.float32) - means[:, None]) / float(sigma * 2**0.5))
    return (below[:, 1:] - below[:, :-1]) / (below[:, -1:] - below[:, :1])


def cross_entropy(logits: tf.Tensor, target_probs: tf.Tensor) -> tf.Tensor:
    logits.shape.assert_is_compatible_with(target_probs.shape)
    return -tf.reduce_sum(target_probs * tf.nn.log_softmax(logits), axis=1)


def quantile_huber(errors: tf.Tensor, taus: tf.Tensor, kappa: float) -> tf.Tensor:
    """`errors` [batch, quantiles, targets] are each target less each quantile, whose levels are
    `taus`. Summed over the quantiles and averaged over the targets (Dabney et al. 2018)."""
    errors.shape.assert_has_rank(3)
    asymmetry = tf.abs(taus[:, :, None] - tf.cast(errors < 0, tf.float32))
    sizes = huber(errors, kappa) / kappa if kappa else tf.abs(errors)
    return tf.reduce_sum(tf.reduce_mean(asymmetry * sizes, axis=2), axis=1)


def conservative(q: tf.Tensor, taken: tf.Tensor, temperature: float) -> tf.Tensor:
    """CQL's penalty: a soft maximum of Q, less the taken action's (Kumar et al. 2020, eq. 4)."""
    soft_maximum = temperature * tf.reduce_logsumexp(q / temperature, axis=1)
    return soft_maximum - tf.reduce_sum(q * taken, axis=1)


def entropy(log_probs: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(tf.exp(log_probs) * log_probs, axis=-1)


def clipped_surrogate(ratios: tf.Tensor, advantages: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    """Minus PPO's objective (Schulman et al. 2017, eq. 7)."""
    ratios.shape.assert_is_compatible_with(advantages.shape)
    clipped = tf.clip_by_value(ratios, 1 - clip, 1 + clip)
    return -tf.minimum(ratios * advantages, clipped * advantages)
