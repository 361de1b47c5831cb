"""The whole training graph against tests/numpy_reference.py."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compat import v1

from agent import build
from agent.graph.noise import Noise
from agent.graph.training import TrainingGraph
from settings import Settings
from tests import numpy_reference as reference
from utils.saver import assign

ACTIONS, BATCH, NOISE_SEED = 3, 5, 11
SMALL = dict(
    layers="6:tanh 5:tanh", frame_stack=1, atoms=7, v_min=-2.0, v_max=2.0, quantiles=4,
    iqn_samples=3, munchausen_temperature=0.4, munchausen_clip=-0.6, huber_delta=0.7,
)  # fmt: skip


class Rig:
    """A graph with random weights, different in every network, and one random batch."""

    def __init__(self, shape=(4,), **settings):
        self.settings, self.rng = Settings(**SMALL | settings), np.random.default_rng(0)
        self.session = build.make_session(1)
        with self.session.graph.as_default():
            self.graph = TrainingGraph(self.settings, shape, ACTIONS)
            self.session.run(v1.global_variables_initializer())
            self.variables = {v.op.name: v for v in v1.trainable_variables()}
        self.variables |= self.graph.inputs.variables
        for name, variable in self.variables.items():
            self.assign(name, self.rng.normal(0, 0.5, variable.shape))
        draw = (
            self.rng.normal if len(shape) == 1 else lambda size: self.rng.integers(256, size=size)
        )
        self.batch = dict(
            states=draw(size=(BATCH, *shape)), next_states=draw(size=(BATCH, *shape)),
            actions=np.array([0, 1, 2, 1, 0]), next_actions=np.array([2, 0, 1, 1, 0]),
            rewards=np.array([1, -3, 0.3, 0, 2.5]), discounts=np.array([0.9, 0.5, 0, 0.99, 0.81]),
            weights=np.array([1, 0.2, 0.5, 0.9, 0.1]),
        )  # fmt: skip

    def assign(self, name, value):
        assign(self.session, self.variables, {name: value})

    def weights(self):
        return {name: x.astype(float) for name, x in self.session.run(self.variables).items()}

    def run(self, fetches, seed=NOISE_SEED):
        feed = {self.graph.batch[name]: value for name, value in self.batch.items()}
        feed |= {self.graph.noise_seed: seed, self.graph.learning_rate: 0.01}
        return self.session.run(fetches, feed)


def drawn_taus():
    def draw(name):
        return tf.random.stateless_uniform([BATCH, 3], Noise(NOISE_SEED).fork(name).key("taus"))

    return {name: draw(name).numpy() for name in ("online", "target", "double", "munchausen")}


TARGETS = [{}, {"double": True}, {"algorithm": "sarsa"}, {"munchausen": True}]
CASES = [
    *({"head": h} | t for h, t in itertools.product(["scalar", "c51", "qr", "iqn"], TARGETS)),
    *(
        dict(head=head, double=True, dueling=True, per=True, munchausen=head == "iqn")
        for head in ("scalar", "c51", "qr", "iqn")
    ),
    dict(dueling=True, split_streams=False, layer_norm="dense", huber_delta=0.0),
    dict(per=True, loss_reduction="sum", shared_bias=True),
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
        [rig.graph.loss, rig.graph.priorities, rig.graph.gradients]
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
    assert rig.run(rig.graph.target.atoms)[0, 0] == pytest.approx(1 + 0.9 * next_value)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "radam"])
def test_clipped_optimizer_steps_equal_numpys(optimizer):
    rig = Rig(optimizer=optimizer, optimizer_epsilon=1e-2, max_grad_norm=0.3)
    before, history = rig.weights(), []
    for _ in range(8):  # RAdam turns adaptive on the sixth.
        gradients = rig.run(rig.graph.gradients)
        norm = np.sqrt(sum(np.sum(g.astype(float) ** 2) for g in gradients.values()))
        assert norm > 0.3
        history.append({name: g * 0.3 / norm for name, g in gradients.items()})
        rig.run(rig.graph.train_op)
    after = rig.weights()
    for name in history[0]:
        start = before[f"online/{name}"]
        moved = reference.optimizer_steps(rig.settings, start, [g[name] for g in history], 0.01)
        np.testing.assert_allclose(after[f"online/{name}"] - start, moved - start, 2e-3, 1e-6)
        np.testing.assert_array_equal(after[f"target/{name}"], before[f"target/{name}"])


@pytest.mark.parametrize("tau", [1.0, 0.25])
def test_hard_and_soft_target_updates(tau):
    rig = Rig(target_tau=tau, dueling=True, noisy=True)
    before = rig.weights()
    rig.session.run(rig.graph.update_target)
    after = rig.weights()
    for name in rig.graph.online.variables:
        expected = tau * before[f"online/{name}"] + (1 - tau) * before[f"target/{name}"]
        np.testing.assert_allclose(after[f"target/{name}"], expected, atol=1e-6 * (tau < 1))


def test_all_copies_of_the_network_start_equal_and_seeds_differ():
    def initial(seed):
        with build.make_session(1) as session:
            TrainingGraph(Settings(**SMALL, seed=seed, ema_decay=0.9), (4,), ACTIONS)
            session.run(v1.global_variables_initializer())
            return session.run({v.op.name: v for v in v1.trainable_variables()})

    first, second = initial(0), initial(1)
    for copy in ("target", "average"):
        np.testing.assert_array_equal(first[f"{copy}/dense1/kernel"], first["online/dense1/kernel"])
    assert (first["online/dense1/kernel"] != second["online/dense1/kernel"]).all()


def test_dueling_is_per_state_averages_to_v_and_can_be_negative():
    rig = Rig(dueling=True, layer_norm="dense")
    rig.assign("online/value_output/kernel", np.zeros((5, 1)))
    rig.assign("online/value_output/bias", [-30])
    acting, states = rig.graph.acting, rig.batch["states"]
    q = rig.session.run(acting.prediction.q, {acting.states: states})
    alone = rig.session.run(acting.prediction.q, {acting.states: states[2:3]})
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

    q, acting = rig.graph.prediction.q, rig.graph.acting
    np.testing.assert_allclose(rig.run(q), expected(noisy), atol=1e-5)
    assert not np.allclose(rig.run(q, seed=12), rig.run(q))
    gradients = rig.run(rig.graph.gradients)  # e_in and e_out are still the output layer's.
    by_chain_rule = gradients["output/kernel"] * np.outer(e_in, e_out)
    np.testing.assert_allclose(gradients["output/kernel_sigma"], by_chain_rule, atol=1e-6)

    in_play = rig.session.run(acting.prediction.q, {acting.states: rig.batch["states"]})
    np.testing.assert_allclose(in_play, expected(weights), atol=1e-5)
    for name, variable in rig.variables.items():
        if name.endswith("sigma"):
            rig.assign(name, np.zeros(variable.shape))
    np.testing.assert_allclose(rig.run(q), expected(weights), atol=1e-5)
