"""An exploration bonus from successor features (Machado, Bellemare and Bowling 2020).

A state's successor features psi(s) are the discounted sum of the features phi that follow it. They
are learned by TD, starting from phi(s) alone, so their norm grows with each visit, and

    bonus(s) = successor_bonus / |psi(s)|, in the L1 norm,

is large only where the agent has seldom been. It is added to the reward that any algorithm learns.
"""

from __future__ import annotations

import math

import numpy as np

from agent.algorithms.updater import Updater
from agent.networks.inputs import Inputs, Seen
from agent.networks.layers import flatten
from agent.networks.noise import Noise
from agent.networks.optimizers.base import slot
from utils.system.tensorflow_loader import tf, v1

FEATURES, DISCOUNT, LEARNING_RATE = 512, 0.99, 0.5
SHARPNESS = 3.0  # States a third of their usual spread apart share 60% of their features.
RECENT_STEPS, _MAX_SIDE = 200, 16


class SuccessorBonus:
    """Every round it learns from the envs' newest steps. A game's end leads to the next game's
    start: if it led nowhere, the last states would look new for ever and draw the agent to lose."""

    def __init__(self, scale: float, seed: int, inputs: Inputs, updater: Updater) -> None:
        self._updater = updater
        updater.expect("successor_loss", "successor_bonus")
        with v1.variable_scope("successor"):
            self._states = inputs.placeholder("states")  # This round's, and then the next's.
            codes = _code(inputs(self._states), Noise(seed))
            weights = slot("weights", [FEATURES, FEATURES])
            # A state's code has norm 1. Its squares are phi, and psi - phi is linear in it.
            # Features are positive and sum to 1, so |psi| ends at 1 / (1 - DISCOUNT) everywhere.
            code, phi = (tf.split(x, 2)[0] for x in (codes, tf.square(codes)))
            psi, next_psi = tf.split(tf.square(codes) + codes @ weights.read_value(), 2)
            errors = phi + DISCOUNT * next_psi - psi
            loss = tf.reduce_mean(tf.reduce_sum(tf.square(errors), axis=1))
            # Plain gradient descent, as an adaptive optimizer would blur the count of visits. Envs
            # in like states share one step, which keeps it stable however many there are.
            alike = tf.reduce_sum(tf.abs(tf.matmul(code, code, transpose_b=True)), 1, keepdims=True)
            step = tf.matmul(code, errors / alike, transpose_a=True)
            learn = weights.assign_add(LEARNING_RATE * step, read_value=False)
            bonus = scale / tf.maximum(tf.norm(psi, ord=1, axis=1), 1.0)
            self._fetches = bonus, _recent_mean(bonus), loss, learn

    def __call__(self, states: np.ndarray, next_states: np.ndarray) -> np.ndarray:
        """Each of `states`' bonus, from before it learns these steps, less the recent mean.

        A reward for every step would make an action that was never tried look the worst of all.
        """
        feed = self._states.feed(np.concatenate([states, next_states]))
        bonus, usual, loss, _ = self._updater.run(self._fetches, feed)
        self._updater.note(successor_loss=loss, successor_bonus=bonus.mean())
        return np.asarray(bonus - usual)


def _recent_mean(values: tf.Tensor) -> tf.Tensor:
    """Over about the last `RECENT_STEPS` values."""
    sums, count = slot("recent", [2]), tf.cast(tf.size(values), tf.float32)
    kept = sums * tf.exp(-count / RECENT_STEPS) + tf.stack([tf.reduce_sum(values), count])
    total, weight = tf.unstack(sums.assign(kept))
    return total / weight


def _code(seen: Seen, noise: Noise) -> tf.Tensor:
    """Random Fourier features of norm 1 (Rahimi and Recht 2007): alike for states that are near.

    The paper learns its features, and needs a model of the next frame to keep them apart while no
    reward comes. Fixed ones need none, and a state that has been seen does not become new again.
    """
    x = seen.frames
    if x.shape.rank == 4:
        block = math.ceil(max(x.shape[1:3]) / _MAX_SIDE)
        x = flatten(tf.nn.avg_pool2d(x, block, block, "SAME"))
    if seen.vector is not None:
        x = tf.concat([x, seen.vector], axis=1)
    shape = [x.shape[1], FEATURES]
    drawn = slot(
        "directions",
        shape,
        initializer=lambda *_, **__: tf.random.stateless_normal(shape, noise.key("successor")),
    )
    angles = _standardised(x) @ drawn * SHARPNESS + np.linspace(0, 2 * np.pi, FEATURES)
    return tf.math.l2_normalize(tf.cos(angles), axis=1)


def _standardised(x: tf.Tensor) -> tf.Tensor:
    """In units of the states' mean distance from their centre, over the whole run so far."""
    count = slot("rounds", [], tf.float64).assign_add(1.0).value()
    means = []
    for name, power in (("mean", 1), ("square", 2)):
        kept, now = slot(name, x.shape[1:], tf.float64), tf.cast(x, tf.float64) ** power
        means.append(kept.assign_add((tf.reduce_mean(now, axis=0) - kept) / count).value())
    spread = tf.sqrt(tf.maximum(tf.reduce_sum(means[1] - means[0] ** 2), 1e-12))
    return (x - tf.cast(means[0], tf.float32)) / tf.cast(spread, tf.float32)
