"""SAC's and the actor-critics' losses against the papers, one example at a time in float64."""

import numpy as np
import pytest
import scipy.stats
import tensorflow as tf

import qarcade
from agent.algorithms.exploration import HeldNoise
from agent.envs.actions import Actions
from agent.networks.distributions import SquashedGaussian, distribution
from agent.networks.noise import Noise
from tests.algorithms.test_actor_critics import Watched
from tests.control_envs import SPACES
from tests.numpy_reference import softmax
from tests.rig import BATCH, NOISE_SEED, Rig
from utils.system.tensorflow_loader import v1

BOXES = Actions(SPACES["Boxes"], "").layout
MIXED = Actions(SPACES["Mixed"], "").layout


def mlp(w, net, x, output="output"):
    for layer in ("dense1", "dense2"):
        x = np.tanh(x @ w[f"{net}/{layer}/kernel"] + w[f"{net}/{layer}/bias"])
    return x @ w[f"{net}/{output}/kernel"] + w[f"{net}/{output}/bias"]


def draw(w, state, noise):
    """Haarnoja et al. 2018, equations 8 and 26."""
    mean, log_std = mlp(w, "online", state).reshape(-1, 2).T
    std = np.exp(log_std.clip(-20, 2))
    u = mean + std * noise
    return np.tanh(u), (scipy.stats.norm.logpdf(u, mean, std) - np.log(1 - np.tanh(u) ** 2)).sum()


def sac_losses(w, batch, noises):
    """J_Q, J_pi and J(log alpha), with a reward scale of 0.5 and a target entropy of -0.7 * 3."""

    def qs(prefix, state, action):
        return np.array([mlp(w, f"{prefix}critic{i}", np.r_[state, action])[0] for i in (1, 2)])

    alpha, rows = np.exp(w["log_alpha"]), []
    for i, (s, after) in enumerate(zip(batch["states"], batch["next_states"], strict=True)):
        action, log_pi = draw(w, after, noises["next_actions"][i])
        value = qs("target_", after, action).min() - alpha * log_pi
        y = 0.5 * batch["rewards"][i] + batch["discounts"][i] * value
        critics = (0.5 * (qs("", s, batch["actions"][i]) - y) ** 2).sum()
        action, log_pi = draw(w, s, noises["actions"][i])
        actor = alpha * log_pi - qs("", s, action).min()
        rows.append([critics, actor, -w["log_alpha"] * (log_pi - 0.7 * 3)])
    return np.mean(rows, axis=0)


@pytest.fixture
def sac():
    rig = Rig(
        actions=BOXES, algorithm="sac", head="squashed", huber_delta=0.0, reward_scale=0.5,
        target_entropy=-0.7, target_tau=0.25,
    )  # fmt: skip
    rig.batch["actions"] = rig.rng.uniform(-1, 1, (BATCH, 3))
    rig.batch["target_entropy"] = rig.algorithm.target_entropy(step=10**6)
    with tf.Graph().as_default(), v1.Session() as session:
        keys = {name: Noise(NOISE_SEED).key(name) for name in ("actions", "next_actions")}
        rig.noises = session.run(
            {name: tf.random.stateless_normal([BATCH, 3], key) for name, key in keys.items()}
        )
    return rig


def test_sacs_losses_are_the_papers(sac):
    measures = sac.algorithm.actor_objective.measures
    ours = sac.run([sac.objective.loss, measures["policy_loss"], measures["temperature_loss"]])
    np.testing.assert_allclose(ours, sac_losses(sac.weights(), sac.batch, sac.noises), rtol=1e-4)


def test_each_variable_follows_the_slope_of_its_own_loss_alone(sac):
    w = sac.weights()
    gradients = sac.run(sac.objective.gradients | sac.algorithm.actor_objective.gradients)
    assert gradients.keys() == {name for name in w if not name.startswith("target_")}
    for name, gradient in gradients.items():
        own = ["critic", "online", "log_al"].index(name[:6])
        step = 1e-5 * sac.rng.normal(size=w[name].shape)
        up, down = (
            sac_losses(w | {name: w[name] + x}, sac.batch, sac.noises)[own] for x in (step, -step)
        )
        assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=5e-3, abs=1e-10), name


def test_the_target_entropy_falls_with_the_learning_rate():
    schedule = dict(lr_schedule="power", lr_steps=100, lr_power=1.0)
    entropies = dict(target_entropy=0.2, target_entropy_final=-1.0)
    sac = Rig(actions=BOXES, algorithm="sac", head="squashed", **schedule, **entropies).algorithm
    # Three dimensions, when the rate is whole, a half and a quarter.
    assert [sac.target_entropy(step) for step in (0, 100, 300)] == pytest.approx([0.6, -1.2, -2.1])


def test_the_targets_start_as_the_critics_and_then_trail_them(sac):
    first = Rig(actions=BOXES, algorithm="sac", head="squashed", randomise=False).weights()
    assert not np.allclose(first["critic1/dense1/kernel"], first["critic2/dense1/kernel"])
    before = sac.weights()
    sac.run(sac.algorithm.update_targets_op)
    after = sac.weights()
    for name in (name for name in before if name.startswith("critic")):
        np.testing.assert_array_equal(first[f"target_{name}"], first[name])
        expected = 0.75 * before[f"target_{name}"] + 0.25 * before[name]
        np.testing.assert_allclose(after[f"target_{name}"], expected, atol=1e-6)


def test_the_squashed_density_integrates_to_one_and_is_finite_at_the_bounds():
    noise = np.linspace(-6, 6, 4001, dtype=np.float32)[:, None]
    with tf.Graph().as_default(), v1.Session() as session:
        (actions, log_probs), (_, far_out) = session.run([
            SquashedGaussian(tf.constant([[mean, -0.5]])).action_and_log_prob(noise)
            for mean in (0.4, 80.0)
        ])  # fmt: skip
    assert np.trapezoid(np.exp(log_probs), actions[:, 0]) == pytest.approx(1, abs=1e-4)
    assert np.isfinite(far_out).all()


def test_sac_bootstraps_through_a_time_limit():
    flags = dict(max_frames=2, n_step=3, discount=0.5, batch_size=64, learning_starts=30)
    feed = Watched(env="Pendulum-v1", **flags).updates[0][0]
    assert set(feed["discounts"].tolist()) == {0.5, 0.25}


@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_the_loss_on_mixed_actions_is_the_papers(algorithm):
    rig = Rig(
        actions=MIXED, algorithm=algorithm, head="policy", split_streams=False, huber_delta=0.0,
        entropy_weight=0.3, value_weight=0.7,
    )  # fmt: skip
    w, rng, batch, rows = rig.weights(), rig.rng, rig.batch, []
    batch["actions"] = np.c_[rng.integers([3, 2, 2], size=(BATCH, 3)), rng.normal(size=(BATCH, 3))]
    batch |= dict(advantages=np.array([1, -2, 0.5, 3, -1]), clip=0.2, old_log_probs=[])
    for i, ratio in enumerate([1.5, 1.5, 1.1, 0.5, 0.5]):
        state, action, advantage = (batch[x][i] for x in ("states", "actions", "advantages"))
        *logits, mean = np.split(mlp(w, "online", state), [3, 5, 7])
        normal = scipy.stats.norm(mean, np.exp(w["online/log_std"]))
        chances = [softmax(x)[int(a)] for x, a in zip(logits, action[:3], strict=True)]
        log_pi = np.log(chances).sum() + normal.logpdf(action[3:]).sum()
        entropy = sum(scipy.stats.entropy(softmax(x)) for x in logits) + normal.entropy().sum()
        batch["old_log_probs"].append(log_pi - np.log(ratio))
        clipped = min(ratio * advantage, np.clip(ratio, 0.8, 1.2) * advantage)
        gain = clipped if algorithm == "ppo" else log_pi * advantage
        error = batch["rewards"][i] - mlp(w, "online", state, "value_output")[0]
        rows.append(-gain + 0.7 * error**2 - 0.3 * entropy)
    assert rig.run(rig.objective.loss) == pytest.approx(np.mean(rows), rel=1e-4)


@pytest.mark.parametrize("env", ["Mixed", "Masked", "Dials"])
def test_acting_and_learning_give_an_action_the_same_probability(env):
    run = Watched(env=f"tests.control_envs:{env}Actions-v0", algorithm="ppo")
    assert run.updates[0][1]["kl"] < 1e-9


def test_samples_follow_each_parts_distribution():
    outputs = np.r_[np.log([0.2, 0.3, 0.5, 0.9, 0.1, 0.4, 0.6]), 1, 2, 3, np.log([0.1, 1, 2])]
    drawn = distribution(MIXED, np.tile(outputs, (20_000, 1))).sample(np.random.default_rng(0))
    np.testing.assert_allclose(drawn.mean(axis=0), [1.3, 0.1, 0.6, 1, 2, 3], atol=0.04)
    np.testing.assert_allclose(drawn.std(axis=0)[3:], [0.1, 1, 2], rtol=0.03)
    assert distribution(MIXED, outputs).mode().tolist() == [2, 0, 1, 1, 2, 3]


@pytest.mark.parametrize("longest", [1, 5])
def test_held_noise_is_standard_normal_and_held_no_longer_than_asked(longest):
    noise = HeldNoise(200, 1, np.random.default_rng(0))
    draws = np.array([noise.normal(longest)[:, 0] for _ in range(100)]).T
    assert (draws.mean(), draws.std()) == pytest.approx((0, 1), abs=0.03)
    assert np.unique(draws[:9], return_counts=True)[1].max() == longest
    assert scipy.stats.kstest(noise.random_actions(1)[:, 0], "uniform", (-1, 2)).pvalue > 0.01
    assert (abs(noise.random_actions(9)) == 1).mean() == 0.25


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        dict(algorithm="sac", steps=2400, learning_starts=400),
        dict(algorithm="ppo", steps=4000, rollout_steps=16),
        dict(algorithm="ppo", steps=4000, rollout_steps=16, env_kwargs={"gears": True}),
        dict(algorithm="a2c", steps=10_000, rollout_steps=2),
    ],
    ids=["sac", "ppo", "ppo mixed", "a2c"],
)
def test_it_learns_to_aim(tmp_path, flags):
    """The best action that ignores the observation scores -0.5."""
    quiet = dict(run_dir=tmp_path / "run", video_freq=0, eval_freq=0, layers="32 32")
    flags = flags | dict(learning_rate=8e-3, batch_size=64)
    run = qarcade.train(env="tests.control_envs:Aim-v0", **quiet, **flags)
    assert qarcade.evaluate(run, episodes=100)["mean"] > -0.2
