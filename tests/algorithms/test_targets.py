import itertools

import numpy as np
import pytest
import tensorflow as tf

from agent.networks.noise import Noise
from tests import numpy_reference as reference
from tests.rig import BATCH, NOISE_SEED, Rig


def drawn_taus():
    def draw(name):
        return tf.random.stateless_uniform([BATCH, 3], Noise(NOISE_SEED).fork(name).key("taus"))

    return {name: draw(name).numpy() for name in ("online", "target", "double", "munchausen")}


TARGETS = [{}, {"double": True}, {"algorithm": "sarsa"}, {"munchausen": True}]
CASES = [
    *(
        {"head": h} | t
        for h, t in itertools.product(["scalar", "hl_gauss", "c51", "qr", "iqn"], TARGETS)
    ),
    *(
        dict(head=head, double=True, dueling=True, per=True, munchausen=head == "iqn")
        for head in ("scalar", "c51", "qr", "iqn")
    ),
    dict(dueling=True, split_streams=False, layer_norm="dense", huber_delta=0.0),
    dict(per=True, loss_reduction="sum", shared_bias=True),
    *(
        dict(
            shape=(9, 8, 6), layers=layers, frame_stack=3, frame_differences=True, pooled_filters=3
        )
        for layers in ("3@2x2/2:tanh 4@2x2/1:tanh 5:tanh", "3@3x3/2:same:tanh 5:tanh")
    ),
    dict(head="qr", quantile_kappa=0.0),
    dict(algorithm="pqn", layer_norm="all"),
    dict(shape=(9, 8, 2), layers="3@4x4/2:same:tanh 3@2x2/1:tanh 5:tanh", center_frames=True),
    dict(shape=(6, 6, 2), layers="4@3x3/2 5", layer_norm="all", head="iqn"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ",".join(map(str, case.values())) or "dqn")
def test_loss_priorities_and_gradients_equal_numpys(case):
    rig = Rig(**case)
    s, weights, taus = rig.settings, rig.weights(), drawn_taus()
    examples = [{name: values[i] for name, values in rig.batch.items()} for i in range(BATCH)]
    levels = [{name: values[i] for name, values in taus.items()} for i in range(BATCH)]
    goals = [reference.target(weights, s, *pair) for pair in zip(examples, levels, strict=True)]

    def expected(weights):
        rows = zip(examples, goals, levels, strict=True)
        losses, priorities = np.array([reference.loss_and_priority(weights, s, *r) for r in rows]).T
        losses = losses * rig.batch["weights"] if s.per else losses
        return getattr(losses, s.loss_reduction)(), priorities

    loss, priorities, gradients = rig.run(
        [rig.objective.loss, rig.objective.priorities, rig.objective.gradients]
    )
    assert loss == pytest.approx(expected(weights)[0], rel=1e-4)
    np.testing.assert_allclose(priorities, expected(weights)[1], rtol=1e-3, atol=1e-5)
    assert {f"online/{name}" for name in gradients} == {
        n for n in weights if n.startswith("online")
    }
    for name, gradient in gradients.items():
        # Central differences along a random direction, with the targets held still.
        key, direction = f"online/{name}", rig.rng.normal(size=gradient.shape)
        up, down = (
            expected(weights | {key: weights[key] + h * direction})[0] for h in (1e-6, -1e-6)
        )
        assert np.sum(gradient * direction) == pytest.approx((up - down) / 2e-6, rel=5e-3, abs=2e-4)


@pytest.mark.parametrize(
    ("settings", "next_value"),
    [({}, 7), ({"double": True}, 3), ({"algorithm": "sarsa"}, -1)],
)
def test_targets_on_paper(settings, next_value):
    rig = Rig(**settings)
    for net, q in (("online", [1, 2, 0]), ("target", [7, 3, -1])):
        rig.assign(f"{net}/output/kernel", np.zeros((5, 3)))
        rig.assign(f"{net}/output/bias", q)
    assert rig.run(rig.objective.target.atoms)[0, 0] == pytest.approx(1 + 0.9 * next_value)


@pytest.mark.parametrize("tau", [1.0, 0.25])
def test_hard_and_soft_target_updates(tau):
    rig = Rig(target_tau=tau, dueling=True, noisy=True)
    before = rig.weights()
    rig.session.run(rig.algorithm.update_target_op)
    after = rig.weights()
    for name in rig.model.online.variables:
        expected = tau * before[f"online/{name}"] + (1 - tau) * before[f"target/{name}"]
        np.testing.assert_allclose(after[f"target/{name}"], expected, atol=1e-6 * (tau < 1))
