"""The graph's pure functions, on values worked out on paper."""

import numpy as np
import pytest
import tensorflow as tf

from agent.networks import diagnostics, inputs, losses, targets
from agent.networks.heads import value_scale
from agent.networks.heads.base import Returns
from agent.networks.heads.histogram import HistogramHead
from agent.networks.heads.scalar import ScalarHead
from agent.networks.noise import Noise


@pytest.mark.parametrize(
    ("error", "delta", "value", "slope"),
    [(5, 1, 4.5, 1), (-5, 1, 4.5, -1), (0.5, 1, 0.125, 0.5), (1, 1, 0.5, 1), (5, 0, 12.5, 5)],
)
def test_huber(error, delta, value, slope):
    x = tf.Variable([float(error)])
    with tf.GradientTape() as tape:
        loss = losses.huber(x, delta)
    assert (loss[0], tape.gradient(loss, x)[0]) == (value, slope)


@pytest.mark.parametrize(
    ("atoms", "expected"),
    [
        ([0, 1], [0, 0.75, 0.25]),
        ([-9, 9], [0.75, 0, 0.25]),
        ([-0.5, 0.2], [0.375, 0.575, 0.05]),
        ([1, 1], [0, 0, 1]),
    ],
    ids=["on atoms", "off the support", "between", "terminal"],
)
def test_the_projection_keeps_its_mass(atoms, expected):
    support = tf.constant([-1.0, 0, 1])
    projected = losses.project(
        tf.constant([atoms], tf.float32), tf.constant([[0.75, 0.25]]), support
    )
    np.testing.assert_allclose(projected[0], expected, atol=1e-6)


def test_the_uneven_projection_keeps_mass_and_mean_and_is_the_even_one_on_an_even_support():
    rng = np.random.default_rng(0)
    atoms, probs = np.float32(rng.normal(0, 30, (9, 4))), np.float32(rng.dirichlet([1] * 4, 9))
    support = value_scale.spaced(-1e3, 1e3, 21, knee=1)
    projected = losses.project_unevenly(tf.constant(atoms), tf.constant(probs), support).numpy()
    np.testing.assert_allclose(projected.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(projected @ support, (atoms * probs).sum(axis=1), atol=1e-3)
    even = np.linspace(-40, 40, 9)
    expected = losses.project(tf.constant(atoms), tf.constant(probs), tf.constant(even, tf.float32))
    np.testing.assert_allclose(losses.project_unevenly(atoms, probs, even), expected, atol=1e-6)


def test_on_a_log_scale_the_loss_is_still_least_at_the_mean_of_a_gamble():
    head, returns = ScalarHead(0.0, False, 1.0), np.float32([-1000] + [30] * 9)

    def slope(q):
        output = tf.Variable(np.full((1, 1, 1), np.arcsinh(q), np.float32))
        with tf.GradientTape() as tape:
            prediction = head.predict(None, lambda *_: tf.tile(output, [10, 1, 1]), None, None)
            loss = head.loss(prediction, tf.ones([10, 1]), Returns.certain(returns)).values
        return tape.gradient(loss, output).numpy().item()

    assert slope(-73.1) < 0 < slope(-72.9)


def test_the_quantile_loss_is_asymmetric():
    errors, taus = tf.constant([[[4.0, -2.0]]]), tf.constant([[0.25]])
    assert losses.quantile_huber(errors, taus, 0)[0] == (0.25 * 4 + 0.75 * 2) / 2
    assert losses.quantile_huber(errors, taus, 1)[0] == (0.25 * 3.5 + 0.75 * 1.5) / 2


def test_a_cold_soft_policy_is_greedy_and_finite():
    q = tf.constant([[1000.0, 3000.0, -500.0]])
    policy, entropy = targets.soft_policy(q, 1e-6)
    np.testing.assert_array_equal(policy, targets.greedy_policy(q))
    assert entropy[0] == 0
    assert targets.munchausen_bonus(q, tf.one_hot([0], 3), 0.03, 0.5, -1.0)[0] == -0.5


def test_random_shift_is_an_edge_pad_and_a_crop_shared_by_a_stacks_frames():
    image = np.random.default_rng(0).random((6, 7, 2), np.float32)
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], "edge")
    crops = {padded[y : y + 6, x : x + 7].tobytes() for y in range(3) for x in range(3)}
    shifted = inputs.random_shift(tf.constant([image] * 200), 1, Noise(0)).numpy()
    assert {x.tobytes() for x in shifted} == crops


def test_a_unit_is_dead_only_if_the_whole_batch_leaves_it_at_zero():
    dense = tf.constant([[0.0, 0, 1], [0, 2, 0]])
    filters = tf.constant([[[[0.0, 0]], [[0, 3]]]])
    assert diagnostics.dead_share([dense, filters]).numpy() == pytest.approx(2 / 5)


@pytest.mark.parametrize("knee", [0.0, 1.0])
def test_a_blurred_return_keeps_its_mean_so_bootstrapping_adds_no_drift(knee):
    head, returns = HistogramHead(51, 20.0, 0.5, knee), np.float32([-9, -1, 0, 0.03, 1, 4.4, 11])
    logits = tf.Variable(tf.zeros([len(returns), 1, 51]))
    with tf.GradientTape() as tape:
        prediction = head.predict(None, lambda *_: logits, None, None)
        loss = head.loss(prediction, tf.ones([len(returns), 1]), Returns.certain(returns)).values
    best_probs = prediction.probs - tape.gradient(loss, logits)  # Where cross-entropy is least.
    means = tf.reduce_sum(best_probs * prediction.atoms, axis=2)[:, 0]
    np.testing.assert_allclose(means, returns, rtol=1e-3, atol=1e-4)
