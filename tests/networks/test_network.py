"""The whole training graph against tests/numpy_reference.py."""

import gc
import re

import numpy as np
import pytest
import tensorflow as tf

from agent.networks.network import Blueprint
from agent.networks.noise import Noise
from tests import numpy_reference as reference
from tests.helpers import QUIET
from tests.numpy_reference import convolve
from tests.rig import NOISE_SEED, Rig


@pytest.mark.slow
def test_a_large_kernels_gradient_keeps_no_graph_alive(cli):
    def graphs():
        gc.collect()
        return sum(isinstance(x, tf.Graph) for x in gc.get_objects())

    flags = "--env=CartPole-v1 --layers=800,800 --optimizer=adam --num_envs=1 --steps=1", QUIET
    counts = [cli.ok(*flags, f"--seed={seed}") and graphs() for seed in range(3)]
    assert counts[2] == counts[1]


def test_all_copies_of_the_network_start_equal_and_seeds_differ():
    first, second = (Rig(randomise=False, seed=seed, ema_decay=0.9).weights() for seed in (0, 1))
    for copy in ("target", "average"):
        np.testing.assert_array_equal(first[f"{copy}/dense1/kernel"], first["online/dense1/kernel"])
    assert (first["online/dense1/kernel"] != second["online/dense1/kernel"]).all()


def test_dueling_is_per_state_averages_to_v_and_can_be_negative():
    rig = Rig(dueling=True, layer_norm="dense")
    rig.assign("online/value_output/kernel", np.zeros((5, 1)))
    rig.assign("online/value_output/bias", [-30])
    acting, states = rig.model.acting, rig.batch["states"]
    q = rig.session.run(acting.prediction.q, acting.states.feed(states))
    alone = rig.session.run(acting.prediction.q, acting.states.feed(states[2:3]))
    np.testing.assert_allclose(alone[0], q[2], atol=1e-5)
    np.testing.assert_allclose(q.mean(axis=1), -30, atol=1e-4)
    assert q.max() < 0 and q.std(axis=1).min() > 0.01


def test_noisy_layers_equal_dense_ones_with_the_papers_perturbed_weights():
    rig = Rig(noisy=True)
    weights, noisy = rig.weights(), rig.weights()
    for layer in ("dense1", "dense2", "output"):
        noise, key = Noise(NOISE_SEED).fork("online").fork(layer), f"online/{layer}"
        sides = zip(weights[f"{key}/kernel"].shape, ("in", "out"), strict=True)
        draws = [tf.random.stateless_normal([n], noise.key(side)).numpy() for n, side in sides]
        e_in, e_out = (np.sign(x) * np.sqrt(abs(x)) for x in draws)
        noisy[f"{key}/kernel"] += weights[f"{key}/kernel_sigma"] * np.outer(e_in, e_out)
        noisy[f"{key}/bias"] += weights[f"{key}/bias_sigma"] * e_out

    def expected(values):
        states = rig.batch["states"]
        return [reference.outputs(values, "online", rig.settings, x)[:, 0] for x in states]

    q, acting = rig.model.prediction.q, rig.model.acting
    np.testing.assert_allclose(rig.run(q), expected(noisy), atol=1e-5)
    assert not np.allclose(rig.run(q, seed=12), rig.run(q))
    gradients = rig.run(rig.objective.gradients)  # e_in and e_out are still the output layer's.
    by_chain_rule = gradients["output/kernel"] * np.outer(e_in, e_out)
    np.testing.assert_allclose(gradients["output/kernel_sigma"], by_chain_rule, atol=1e-6)

    in_play = rig.session.run(acting.prediction.q, acting.states.feed(rig.batch["states"]))
    np.testing.assert_allclose(in_play, expected(weights), atol=1e-5)
    for name, variable in rig.variables.items():
        if name.endswith("sigma"):
            rig.assign(name, np.zeros(variable.shape))
    np.testing.assert_allclose(rig.run(q), expected(weights), atol=1e-5)


def test_impalas_torso_is_the_papers_and_its_size_is_known_beforehand():
    rig = Rig((9, 7, 2), network="impala", layers="5", frame_stack=2, randomise=False)
    w, x = rig.weights(), rig.batch["states"][0] / 255

    def conv(name, x):
        return convolve(x, w[f"online/{name}/kernel"], 1, True) + w[f"online/{name}/bias"]

    for stage in (1, 2, 3):
        x = conv(f"stage{stage}", x)
        x = np.pad(x, [(n % 2, 1) for n in x.shape[:2]] + [(0, 0)], constant_values=-np.inf)
        x = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1))[::2, ::2].max(axis=(3, 4))
        for block in (f"stage{stage}_block1", f"stage{stage}_block2"):
            x = x + conv(f"{block}b", conv(f"{block}a", x.clip(0)).clip(0))
    hidden = (x.clip(0).ravel() @ w["online/dense1/kernel"] + w["online/dense1/bias"]).clip(0)
    q = hidden @ w["online/output/kernel"] + w["online/output/bias"]
    np.testing.assert_allclose(rig.run(rig.model.prediction.q)[0], q, atol=1e-5)
    kernels = [x.size for n, x in w.items() if re.fullmatch("online/(stage|dense).*kernel", n)]
    assert Blueprint.of(rig.settings).size((9, 7, 2)).weights == sum(kernels)


def test_orthogonal_kernels_have_their_gains():
    w = Rig(init="orthogonal", dueling=True, randomise=False).weights()
    for name, gain in (
        ("dense1", 2**0.5),
        ("dense2", 2**0.5),
        ("output", 0.01),
        ("value_output", 1),
    ):
        np.testing.assert_allclose(np.linalg.svdvals(w[f"online/{name}/kernel"]), gain, rtol=1e-5)


def test_a_large_dense_layers_own_gradients_equal_tensorflows(monkeypatch):
    def gradients():
        rig = Rig(noisy=True, dueling=True)
        ops = rig.session.graph.get_operations()
        is_custom = any("_gradient_op_type" in op.node_def.attr for op in ops)
        return rig.run(rig.objective.gradients), is_custom

    expected, is_custom = gradients()
    assert not is_custom
    monkeypatch.setattr("agent.networks.layers._LARGE_KERNEL", 1)
    found, is_custom = gradients()
    assert is_custom
    for name, gradient in expected.items():
        np.testing.assert_allclose(found[name], gradient, 1e-5, 1e-7, err_msg=name)
