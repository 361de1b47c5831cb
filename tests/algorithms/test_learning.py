"""Seeded runs of the real command line on tasks whose answers are known."""

import numpy as np
import pytest

import qarcade
from tests.helpers import CATCH, PLAIN, QUIET, VARIANTS
from tests.toy_envs import Cliff

pytestmark = pytest.mark.slow

CHAIN = (
    "--env=tests.toy_envs:Chain-v0 --layers=32 --discount=0.8 --learning_starts=100 --steps=6000 "
    "--learning_rate=0.01 --lr_steps=6000 --epsilon_start=0.5 --epsilon_final=0.5 --batch_size=32 "
    "--train_freq=12 --target_update_freq=100 --v_min=-1 --v_max=1.2 --atoms=23 --bin_limit=2 "
    "--quantiles=40 --noscale_rewards "
    f"--rollout_steps=4 --rollout_epochs=2 --num_envs=16 --quantile_kappa=2 --q_lambda=0.65 {QUIET}"
)


def chain_q(next_value, bonus=np.zeros_like):
    """The fixed point of the variant's own equation, by iteration on the table."""
    q = np.zeros((3, 2))
    for _ in range(500):
        moving_on = [0.8 * next_value(q[1]), 0.8 * next_value(q[2]), 1]
        q = np.stack([[0.2] * 3, moving_on], axis=1) + np.array([bonus(row) for row in q])
    return q


def soft_value(q):
    return 0.03 * np.logaddexp.reduce(q / 0.03)


@pytest.mark.parametrize(
    ("variant", "recipe"),
    [
        *((variant, "--block_steps=0 --optimizer=adam --max_grad_norm=10") for variant in VARIANTS),
        *((variant, "") for variant in ("dqn", "hl_gauss", "qr", "munchausen", "rainbow")),
    ],
)
def test_every_variant_finds_the_true_q_values(cli, variant, recipe):
    expected = chain_q(max)
    if variant == "sarsa":
        expected = chain_q(lambda q: 0.5 * q.max() + 0.5 * q.mean())
    elif variant == "munchausen":
        expected = chain_q(soft_value, lambda q: 0.9 * np.maximum(q - soft_value(q), -1))
    elif variant == "pqn":
        # Peng's return follows the behaviour policy, which quits a quarter of the time.
        expected = chain_q(lambda q: 0.35 * q.max() + 0.65 * (0.5 * q.max() + 0.5 * q.mean()))
    run = cli.train(
        CHAIN,
        "--n_step=1 --weight_decay=0 --layer_norm=none --init=uniform",
        recipe,
        VARIANTS[variant],
    )
    np.testing.assert_allclose(qarcade.load_policy(run).q_values(np.eye(3)), expected, atol=0.05)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_learns_from_pixels(cli, variant):
    run = cli.train(
        CATCH, VARIANTS[variant], "--steps=4000 --learning_rate=0.005 --epsilon_steps=2000",
        "--target_update_freq=100 --v_min=-1 --v_max=1 --atoms=11 --quantiles=8",
        "--rollout_steps=8 --rollout_epochs=2 --q_lambda=0.65 --epsilon_final=0.01 --lr_steps=260k",
    )  # fmt: skip
    # Random play scores about -0.6.
    assert qarcade.evaluate(run, episodes=40, eval_epsilon=0.0)["mean"] == 1


def greedy_path(q):
    path, over = [Cliff.START], False
    while not over and len(path) < 20:
        cell, _, over = Cliff.move(path[-1], q[path[-1]].argmax())
        path.append(cell)
    return path


@pytest.mark.parametrize(
    ("flags", "safe"),
    [
        ("--n_step=1", False),
        ("--algorithm=sarsa --n_step=1", True),
        ("--algorithm=sarsa --n_step=3", True),
    ],
    ids=["q-learning", "sarsa", "3-step sarsa"],
)
def test_sarsa_walks_the_safe_path_and_q_learning_the_short_one(cli, flags, safe):
    run = cli.train(
        PLAIN, "--discount=0.99 --layer_norm=none --init=uniform --weight_decay=0",
        "--env=tests.toy_envs:Cliff-v0 --layers=64 --steps=40k --lr_steps=40k --num_envs=32",
        "--epsilon_final=0.3 --epsilon_steps=8k --learning_rate=0.005 --train_freq=32",
        "--lr_schedule=linear --lr_final_share=0.05 --ema_share=0",
        "--rollout_steps=4 --rollout_epochs=2", flags, QUIET,
    )  # fmt: skip
    path = greedy_path(qarcade.load_policy(run).q_values(np.eye(15)))
    if safe:
        assert path[-1] == Cliff.GOAL and {2, 3} <= set(path) and not {7, 8} & set(path)
    else:
        assert path == [10, 5, 6, 7, 8, 9, 14]


def test_augmentation_and_soft_targets_learn_too(cli):
    flags = "--frame_size=20 --layers=8@4x4/4,32 --augment_shift=1 --target_tau=0.2"
    run = cli.train(
        CATCH, flags, "--steps=4000 --learning_rate=0.005 --epsilon_steps=2000",
        "--target_update_freq=16",
    )  # fmt: skip
    assert qarcade.evaluate(run, episodes=40, eval_epsilon=0.0)["mean"] == 1


@pytest.mark.parametrize("flags", [*VARIANTS.values(), "--n_step=3", "--head=scalar"])
def test_the_default_recipe_learns_from_pixels_with_every_flag(cli, flags):
    run = cli.train(
        CATCH, "--preset=fast --pooled_filters=8 --steps=5000 --epsilon_steps=2000 --num_envs=8",
        "--learning_rate=0.005 --train_freq=8 --target_update_freq=128 --v_min=-1 --v_max=1",
        "--atoms=11 --quantiles=8 --rollout_steps=8 --rollout_epochs=2 --epsilon_final=0.01", flags,
    )  # fmt: skip
    assert qarcade.evaluate(run, episodes=40, eval_epsilon=0.0)["mean"] == 1
