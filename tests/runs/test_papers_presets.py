import numpy as np
import pytest

from tests.helpers import (
    QUIET,
    play_variables,
    resolve,
)

# From each source's own code: dqn_zoo, Dopamine, Kaixhin/Rainbow, purejaxql and rl-baselines3-zoo.
# dqn_zoo counts its periods in frames, which are 4 to a step.
ATARI = dict(frame_size=84, frame_stack=4, discount=0.99, reward_clip=1, scale_rewards=False)
ATARI |= dict(block_steps=0, ema_decay=0, weight_decay=0, actor_lag=False, reward_power=1)
NATURE = ATARI | dict(
    layers="32@8x8/4 64@4x4/2 64@3x3/1 512", replay_size=10**6, batch_size=32, train_freq=16 // 4,
    optimizer="rmsprop", rmsprop_centered=True, rmsprop_decay=0.95, learning_rate=0.00025,
    optimizer_epsilon=0.01 / 1024, lr_schedule="constant", learning_starts=0.05 * 10**6,
    target_update_freq=40_000 // 4, epsilon_start=1, epsilon_final=0.1, epsilon_steps=10**6,
    eval_epsilon=0.05, huber_delta=1, n_step=1, head="scalar", life_terminal=True, double=False,
)  # fmt: skip
DOUBLE = NATURE | dict(
    double=True, target_update_freq=120_000 // 4, epsilon_final=0.01, eval_epsilon=0.01,
    shared_bias=True,
)  # fmt: skip
RAINBOW = ATARI | dict(
    double=True, dueling=True, per=True, noisy=True, noisy_sigma=0.1, epsilon_start=0, n_step=3,
    head="c51", atoms=51, v_min=-10, v_max=10, per_alpha=0.5, per_beta=0.4, max_grad_norm=10,
    optimizer="adam", learning_rate=0.00025 / 4, optimizer_epsilon=0.005 / 32, batch_size=32,
    learning_starts=0.02 * 10**6, target_update_freq=32_000 // 4,
)  # fmt: skip
DER = RAINBOW | dict(
    layers="32@5x5/5 64@5x5/5 256", learning_rate=1e-4, optimizer_epsilon=1.5e-4, n_step=20,
    learning_starts=1600, train_freq=1, target_update_freq=2000, replay_size=10**5, steps=10**5,
)  # fmt: skip
ZOO = ATARI | dict(head="policy", entropy_weight=0.01, max_grad_norm=0.5, init="orthogonal")
SOURCES = {
    "nature": NATURE,
    "double": DOUBLE,
    "prioritized": DOUBLE | dict(
        per=True, per_alpha=0.6, per_beta=0.4, learning_rate=0.00025 / 4,
        optimizer_epsilon=0.01 / 1024 / 16,
    ),
    "dopamine": ATARI | dict(
        layers="32@8x8/4:same 64@4x4/2:same 64@3x3/1:same 512", optimizer="adam", huber_delta=0,
        learning_rate=6.25e-5, learning_starts=20_000, target_update_freq=8000, sticky=0.25,
        epsilon_final=0.01, epsilon_steps=250_000, eval_epsilon=0.001, life_terminal=False,
    ),
    "rainbow": RAINBOW,
    "der": DER,
    "atari100k": DER | dict(sticky=0, frame_skip=4, noop_max=30, final_episodes=100),
    "pqn": ATARI | dict(
        algorithm="pqn", num_envs=128, rollout_steps=32, rollout_epochs=2, q_lambda=0.65,
        batch_size=128 * 32 // 32, optimizer="radam", learning_rate=0.00025, layer_norm="all",
        max_grad_norm=10, epsilon_final=0.001, epsilon_steps=50_000_000 // 10,
    ),
    "a2c": ZOO | dict(
        algorithm="a2c", num_envs=16, rollout_steps=5, value_weight=0.25, gae_lambda=1,
        optimizer="rmsprop", rmsprop_centered=False, learning_rate=7e-4, optimizer_epsilon=1e-5,
        normalize_advantages=False,
    ),
    "ppo": ZOO | dict(
        algorithm="ppo", num_envs=8, rollout_steps=128, rollout_epochs=4, batch_size=256,
        gae_lambda=0.95, value_weight=0.5, optimizer="adam", learning_rate=2.5e-4, ppo_clip=0.1,
        lr_schedule="linear", lr_final_share=0, ppo_clip_final=0, normalize_advantages=True,
    ),
}  # fmt: skip


@pytest.mark.parametrize("preset", SOURCES)
def test_a_papers_preset_has_its_sources_values(preset):
    settings = resolve({"preset": preset})
    assert {name: getattr(settings, name) for name in SOURCES[preset]} == SOURCES[preset]


def test_the_sac_preset_has_its_papers_values():
    """Table 1 of Haarnoja et al. 2018. The warm-up is that of rail-berkeley/softlearning."""
    paper = dict(
        algorithm="sac", optimizer="adam", learning_rate=3e-4, lr_schedule="constant",
        discount=0.99, replay_size=10**6, layers="256 256", batch_size=256, target_entropy=-1,
        target_tau=0.005, train_freq=1, actor_period=1, learning_starts=10 * 1000, reward_scale=1,
    )  # fmt: skip
    none_of_ours = dict(
        n_step=1, num_envs=1, normalize=False, scale_rewards=False, reward_clip=0, noise_hold=1,
        explore_hold=1, layer_norm="none", weight_decay=0, ema_share=0, huber_delta=0, value_knee=0,
        eval_epsilon=0, eval_sample=False,
    )  # fmt: skip
    settings, expected = resolve({"preset": "sac", "env": "Pendulum-v1"}), paper | none_of_ours
    assert {name: getattr(settings, name) for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("preset", SOURCES)
def test_each_papers_preset_moves_every_weight_on_pong_and_can_be_evaluated(cli, preset):
    small = "--num_envs=2 --rollout_steps=2 --learning_starts=48 --replay_size=99 --batch_size=4"
    small += " --lr_steps=1M"
    before = play_variables(cli.train(f"--preset={preset} --steps=48", small, QUIET))
    run = cli.train(f"--preset={preset} --steps=56", small, QUIET)
    after = play_variables(run)
    assert not [name for name in before if np.array_equal(before[name], after[name])]
    state = cli.ok(f"--run_dir={run} --mode=evaluate --episodes=1 --eval_max_frames=40")
    assert "at step 56" in state.out


@pytest.mark.parametrize(
    ("flags", "told"),
    [("--env=Pong", True), ("--env=Pong --sticky=0", False), ("--preset=dopamine", False)],
)
def test_sticky_actions_that_a_paper_did_not_use_are_named_first(cli, flags, told):
    out = cli.ok("--preset=nature --replay_size=99 --layers=4 --steps=1", flags, QUIET).out
    assert ("--sticky=0 turns them off" in out.splitlines()[0]) == told
    assert "Device:   CPU, 1 thread" in out
