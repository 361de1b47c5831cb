"""The default recipe: kept lambda-returns, and the actor that plays beside the learner."""

import numpy as np
import pytest

from agent.algorithms.now import Now
from agent.memory.blocks import BlockReplay
from agent.memory.store import FrameStore
from tests import numpy_reference as reference
from tests.helpers import (
    CATCH,
    FAST_PONG,
    QUIET,
    VARIANTS,
    all_variables,
    assert_same_run,
    read_json,
)
from tests.rig import ACTIONS, Rig

LENGTH, DISCOUNT, NOW = 6, 0.9, Now(0, 1)
REPLAY_VARIANTS = [name for name, flags in VARIANTS.items() if "--algorithm" not in flags]


def kept_block(q_lambda, repeats=1, **settings):
    """One env's six steps: a lost life at the second, and a time limit after the fourth."""
    rng = np.random.default_rng(1)
    store = FrameStore(99, 1, 1, (4,), np.dtype(np.float32))
    shape = dict(block_steps=LENGTH, n_step=LENGTH, batch_size=LENGTH, train_freq=1)
    rig = Rig(store=store, **shape | dict(discount=DISCOUNT, q_lambda=q_lambda) | settings)
    algorithm, steps = rig.algorithm, []
    for t in range(LENGTH):
        if t in (0, 4):
            store.begin(np.array([0]), state := rng.normal(size=(1, 4)))
        action, reward, following = rng.integers(ACTIONS), rng.normal(), rng.normal(size=(1, 4))
        algorithm.remember(store.extend([action], [reward], [t == 1], following), NOW, False)
        steps.append(dict(s=state[0], a=action, r=reward, next=following[0], ends=t == 1))
        state = following
    for _ in range(repeats):
        algorithm.learn(NOW)
    return rig, steps, algorithm.kept.get_state()["gathered"].reshape(repeats, LENGTH)


def naive_returns(rig, steps, q_lambda):
    """The weighted sum of n-step returns, with the next value and bonus as each paper has them."""
    s, weights = rig.settings, rig.weights()

    def q(net, state):
        return reference.q_values(reference.outputs(weights, net, s, state), s)

    def value(state):
        chooser = q("online" if s.double else "target", state)
        if not s.munchausen:
            return q("target", state)[chooser.argmax()]
        policy = reference.softmax(chooser / s.munchausen_temperature)
        return policy @ (q("target", state) - s.munchausen_temperature * np.log(policy))

    for first, step in enumerate(steps):
        total, discount, n_step_returns = 0, 1, []
        for later in steps[first : 4 if first < 4 else LENGTH][: s.n_step]:
            total += discount * later["r"]
            discount *= DISCOUNT * (1 - later["ends"])
            n_step_returns.append(total + discount * value(later["next"]))
        *shorter, longest = n_step_returns
        mixed = sum((1 - q_lambda) * q_lambda**n * g for n, g in enumerate(shorter))
        here, tau = q("target", step["s"]), s.munchausen_temperature
        bonus = s.advantage_learning * (here[step["a"]] - here.max())
        if s.munchausen:
            log_policy = tau * np.log(reference.softmax(here / tau))[step["a"]]
            bonus = s.munchausen_scale * max(log_policy, s.munchausen_clip)
        yield mixed + q_lambda ** len(shorter) * longest + bonus


@pytest.mark.parametrize(
    ("q_lambda", "settings"),
    [
        (0.7, {}),
        (0.0, dict(double=True)),
        (1.0, dict(n_step=2)),
        (0.6, dict(n_step=3, double=True, dueling=True, advantage_learning=0.5, head="hl_gauss")),
        (0.8, dict(munchausen=True, double=True)),
    ],
)
def test_kept_returns_equal_the_naive_sums(q_lambda, settings):
    rig, steps, (kept,) = kept_block(q_lambda, **settings)
    assert {np.sign(step["r"]) for step in steps} == {-1, 1}
    expected = list(naive_returns(rig, steps, q_lambda))
    np.testing.assert_allclose(kept["atoms"][:, 0], expected, atol=1e-4)
    assert (kept["probs"] == 1).all()


def test_a_return_stops_before_a_blunder_and_nowhere_else():
    rig, steps, (kept,) = kept_block(1.0, blunder_gap=0.3)
    s, weights = rig.settings, rig.weights()

    def q(state):
        return reference.q_values(reference.outputs(weights, "target", s, state), s)

    def is_blunder(step):
        outcome = step["r"] + DISCOUNT * (not step["ends"]) * q(step["next"]).max()
        return step["a"] != q(step["s"]).argmax() and abs(outcome - q(step["s"]).max()) > 0.3

    def naive(t):
        stops = t in (3, 5) or is_blunder(steps[t + 1])
        following = q(steps[t]["next"]).max() if stops else naive(t + 1)
        return steps[t]["r"] + DISCOUNT * (not steps[t]["ends"]) * following

    assert {is_blunder(steps[t]) for t in (1, 2, 3, 5)} == {False, True}
    np.testing.assert_allclose(kept["atoms"][:, 0], list(map(naive, range(LENGTH))), atol=1e-4)


@pytest.mark.parametrize("beside", [False, True])
def test_doubles_pass_in_two_halves_chooses_for_each_picture_as_the_naive_one_does(beside):
    rng, length = np.random.default_rng(2), 20
    store = FrameStore(99, 1, 1, (4, 4, 1), np.dtype(np.uint8))
    block = dict(block_steps=length, n_step=length, batch_size=length, train_freq=1)
    network = dict(layers="3@2x2/2:tanh 5:tanh", pixel_divisor=32.0, center_frames=True)
    rig = Rig(
        (4, 4, 1),
        True,
        store,
        beside,
        double=True,
        q_lambda=0.0,
        discount=DISCOUNT,
        **block,
        **network,
    )
    rig.assign("mean_state", np.full((4, 4, 1), 128))
    algorithm, frames = rig.algorithm, rng.integers(256, size=(length + 1, 4, 4, 1))
    store.begin(np.array([0]), frames[:1])
    for frame in frames[1:]:
        algorithm.remember(store.extend([0], [0.0], [False], frame[None]), NOW, False)
    online, target = (
        np.array([reference.outputs(rig.weights(), net, rig.settings, x)[:, 0] for x in frames[1:]])
        for net in ("online", "target")
    )

    rig.threads.begin_round()
    if beside:  # As if an update had got ahead of the other thread.
        rig.assign("online/output/kernel", -rig.weights()["online/output/kernel"])
        acted = algorithm.forward(frames[1:].astype(np.uint8)).q
        np.testing.assert_allclose(acted, online, atol=1e-4)
    rig.threads.both(list, lambda: algorithm.learn(NOW))
    chosen = online.argmax(axis=1)
    assert len(set(chosen)) > 1
    kept = algorithm.kept.get_state()["gathered"]["atoms"][:, 0]
    np.testing.assert_allclose(kept, DISCOUNT * target[range(length), chosen], atol=1e-4)


def test_a_distribution_of_returns_has_the_right_mean_and_is_never_narrowed():
    rig, steps, kept = kept_block(0.6, repeats=400, head="c51")
    means = (kept["atoms"] * kept["probs"]).sum(axis=2).mean(axis=0)
    np.testing.assert_allclose(means, list(naive_returns(rig, steps, 0.6)), atol=0.1)
    np.testing.assert_allclose(kept["probs"].sum(axis=2), 1, atol=1e-5)
    # The third step's target is the support of -2 to 2, one step or two away.
    widths = np.ptp(kept["atoms"][:, 2], axis=1).astype(float).round(3)
    assert set(widths) == {4 * DISCOUNT, round(4 * DISCOUNT**2, 3)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "variant",
    [v if v == "rainbow" else pytest.param(v, marks=pytest.mark.slow) for v in REPLAY_VARIANTS],
)
def test_every_variant_resumes_exactly_in_the_middle_of_a_phase(cli, variant):
    flags = FAST_PONG, VARIANTS[variant], "--quantiles=4 --atoms=5"
    straight = cli.train(*flags, "--steps=280 --run_name=straight")
    cli.ok(*flags, "--steps=170 --run_name=resumed")
    assert_same_run(straight, cli.train(*flags, "--steps=280 --run_name=resumed"))


# The large batch draws enough blocks a round for --double's pass to be halved.
@pytest.mark.slow
@pytest.mark.parametrize("blocks", ["", "--batch_size=64", "--block_steps=0"])
def test_acting_beside_the_learner_changes_no_bit(cli, blocks):
    flags = FAST_PONG, blocks, "--steps=200 --double --dueling --noisy --per --learning_rate=0.05"
    alone = cli.train(*flags, "--run_name=alone")
    assert_same_run(alone, cli.train(*flags, "--threads=2 --run_name=beside"))
    unlagged = cli.train(*flags, "--noactor_lag")
    assert_same_run(unlagged, cli.train(*flags, "--noactor_lag --threads=2 --run_name=copied"))
    lagged_bias, bias = (all_variables(run)["online/output/bias"] for run in (alone, unlagged))
    assert (bias != lagged_bias).any()


@pytest.mark.slow
def test_a_run_on_two_threads_saves_no_snapshot_and_resumes_on_one(cli):
    flags = FAST_PONG, "--double --noactor_lag --lr_steps=280"
    straight = cli.train(*flags, "--steps=280 --run_name=straight")
    for steps, threads in ((120, 1), (200, 2), (280, 1)):
        resumed = cli.train(*flags, f"--steps={steps} --threads={threads} --run_name=resumed")
        assert all_variables(resumed).keys() == all_variables(straight).keys()
    assert_same_run(straight, resumed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--replay_size=8 --block_steps=16",
        "--target_update_freq=1 --train_freq=9 --batch_size=5",
        "--target_update_freq=150 --replay_size=20 --train_freq=1",
        "--batch_size=1 --train_freq=7 --block_steps=9 --num_envs=1",
    ],
)
def test_kept_examples_outlive_no_frame_whatever_the_periods(cli, monkeypatch, flags):
    states = FrameStore.states

    def checked(store, rows):
        assert rows.min() >= store.oldest and store.previous(rows).min() >= store.oldest
        return states(store, rows)

    monkeypatch.setattr(FrameStore, "states", checked)
    run = cli.train(FAST_PONG, "--env=tests.toy_envs:Jackpot-v0 --layers=4 --steps=900", flags)
    assert all_variables(run)["optimizer_steps"] > 20


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--num_envs=4", "--batch_size=32"])
def test_every_env_gives_its_newest_block_whatever_the_sizes(cli, monkeypatch, flags):
    sample, asked = BlockReplay.sample, set()

    def watched(replay, count, newest_of, beta):
        asked.update(newest_of.tolist())
        return sample(replay, count, newest_of, beta)

    monkeypatch.setattr(BlockReplay, "sample", watched)
    run = cli.train("--env=CartPole-v1 --layers=4 --learning_starts=1 --steps=1700", flags, QUIET)
    assert asked == set(range(read_json(run / "settings.json")["num_envs"]))


def test_a_users_env_is_played_beside_the_learner_too(cli):
    flags = CATCH, "--preset=pixels --pooled_filters=4 --steps=500"
    beside = cli.ok(*flags, f"--threads=2 --run_dir={cli.data_dir}/beside")
    assert "overlaps learning" in beside.out
    assert_same_run(cli.data_dir / "beside", cli.train(*flags))
