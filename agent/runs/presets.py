"""Presets: named recipes. layering.py puts the flags over them."""

from typing import Any

_NATURE: dict[str, Any] = dict(
    optimizer="rmsprop", learning_rate=2.5e-4, optimizer_epsilon=0.01 / 32**2,
    epsilon_steps=1_000_000, eval_epsilon=0.05, life_terminal=True,
)  # fmt: skip
_DOUBLE = _NATURE | dict(
    double=True, target_update_freq=30_000, epsilon_final=0.01, eval_epsilon=0.01, shared_bias=True
)
_RAINBOW: dict[str, Any] = dict(
    double=True, dueling=True, per=True, n_step=3, head="c51", noisy=True, noisy_sigma=0.1,
    learning_rate=6.25e-5, optimizer_epsilon=0.005 / 32, learning_starts=20_000,
    target_update_freq=8000, per_alpha=0.5, max_grad_norm=10.0, life_terminal=True,
    epsilon_final=0.01, eval_epsilon=0.0,
)  # fmt: skip
_DER = _RAINBOW | dict(
    network="der", learning_rate=1e-4, optimizer_epsilon=1.5e-4, learning_starts=1600,
    train_freq=1, target_update_freq=2000, n_step=20, replay_size=100_000, steps=100_000,
    eval_freq=25_000, eval_epsilon=0.001,
)  # fmt: skip
_ZOO: dict[str, Any] = dict(
    init="orthogonal", split_streams=False, huber_delta=0.0, max_grad_norm=0.5,
    optimizer_epsilon=1e-5, learning_starts=0, life_terminal=True, steps=10_000_000,
)  # fmt: skip

_PLAIN_CLASSIC: dict[str, Any] = dict(
    network="mlp", split_streams=False, v_min=-100.0, v_max=100.0, atoms=101, noisy_sigma=0.1,
    bins=101, bin_limit=400.0, frame_stack=1, reward_clip=0.0, scale_rewards=True,
    max_frames=10_000, n_step=8, huber_delta=0.0, target_update_freq=256, learning_starts=1000,
    learning_rate=1e-3, max_grad_norm=10.0, lr_schedule="linear", lr_final_share=0.02,
    epsilon_final=0.02, epsilon_steps=8000, eval_epsilon=0.0, video_freq=500,
)  # fmt: skip

# docs/algorithms.md lists where each preset departs from its source.
PRESETS: dict[str, dict[str, Any]] = {
    # Ours: Atari in minutes on a CPU. Its replay's size follows the budget.
    "fast": dict(
        network="patches", layer_norm="dense", split_streams=False, init="he",
        frame_differences=True, pooled_filters=128, head="hl_gauss", huber_delta=0.0,
        frame_size=64, center_frames=True, pixel_divisor=64.0, life_terminal=True,
        block_steps=16, n_step=16, q_lambda=0.9, q_lambda_final=0.3, discount=0.98,
        actor_lag=True, target_update_freq=512,
        num_envs=32, batch_size=128, train_freq=32, learning_starts=4096,
        optimizer="soap", learning_rate=2e-3, optimizer_epsilon=1e-7, weight_decay=0.1,
        lr_schedule="linear", lr_final_share=0.02,
        epsilon_final=0.01, epsilon_steps=25_000, explore_hold=100,
        steps=400_000, eval_freq=400_000,
    ),
    # Ours: plain DQN on very small frames. It wins Pong, and stalls on harder games.
    "tiny": dict(
        network="compact", layer_norm="dense", split_streams=False, init="he",
        frame_size=42, center_frames=True, pixel_divisor=64.0, life_terminal=True,
        n_step=8, discount=0.97, huber_delta=0.0, target_update_freq=800,
        num_envs=16, batch_size=64, train_freq=8, replay_size=100_000, learning_starts=5000,
        learning_rate=1e-3, optimizer_epsilon=1e-5, max_grad_norm=10.0,
        lr_schedule="linear", lr_steps=260_000, per_beta_steps=260_000,
        epsilon_final=0.01, epsilon_steps=25_000, explore_hold=100,
        steps=260_000, eval_freq=130_000,
    ),
    # Ours: vectors and grids. A larger budget stretches its rate's decay and its replay.
    "classic": _PLAIN_CLASSIC | dict(
        layer_norm="dense", init="he", block_steps=16, q_lambda=0.8, discount=0.995,
        num_envs=32, batch_size=128, train_freq=32, replay_size=100_000,
        optimizer="soap", learning_rate=2e-3, weight_decay=0.1, max_grad_norm=0.0,
        lr_steps=300_000, lr_final_share=0.05, per_beta_steps=300_000, epsilon_steps=50_000,
        steps=300_000, eval_freq=10_000,
    ),
    # Mnih et al. 2015, as google-deepmind/dqn_zoo sets it.
    "nature": _NATURE,
    # google/dopamine's DQN (Adam, MSE). Our loss is half of its, so Adam's epsilon is too.
    "dopamine": dict(
        layers="32@8x8/4:same 64@4x4/2:same 64@3x3/1:same 512", init="glorot", sticky=0.25,
        noop_max=0, learning_rate=6.25e-5, optimizer_epsilon=1.5e-4 / 2, huber_delta=0.0,
        learning_starts=20_000, target_update_freq=8000, epsilon_final=0.01,
        epsilon_steps=250_000, eval_epsilon=0.001,
    ),
    # van Hasselt et al. 2016, tuned, as dqn_zoo sets it.
    "double": _DOUBLE,
    # Schaul et al. 2016, proportional, as dqn_zoo sets it.
    "prioritized": _DOUBLE | dict(
        per=True, learning_rate=6.25e-5, optimizer_epsilon=0.01 / 32**2 / 16
    ),
    # Hessel et al. 2018, as dqn_zoo sets it.
    "rainbow": _RAINBOW,
    # van Hasselt et al. 2019, data-efficient Rainbow, as Kaixhin/Rainbow sets it.
    "der": _DER,
    # The same agent under the whole protocol of Kaiser et al. 2020.
    "atari100k": _DER | dict(
        sticky=0.0, frame_skip=4, noop_max=30, max_frames=108_000, final_episodes=100
    ),
    # Gallici et al. 2025, as mttga/purejaxql sets it.
    "pqn": dict(
        algorithm="pqn", num_envs=128, rollout_steps=32, rollout_epochs=2, batch_size=128,
        optimizer="radam", learning_rate=2.5e-4, layer_norm="all", init="he", huber_delta=0.0,
        max_grad_norm=10.0, learning_starts=0, epsilon_final=0.001, life_terminal=True,
        eval_epsilon=0.0,
    ),
    # Mnih et al. 2016, synchronous, as DLR-RM/rl-baselines3-zoo sets it for Atari.
    "a2c": _ZOO | dict(
        algorithm="a2c", num_envs=16, rollout_steps=5, gae_lambda=1.0, value_weight=0.25,
        optimizer="rmsprop", learning_rate=7e-4, rmsprop_decay=0.99, rmsprop_centered=False,
    ),
    # Schulman et al. 2017, as that zoo sets it.
    "ppo": _ZOO | dict(
        algorithm="ppo", num_envs=8, rollout_steps=128, rollout_epochs=4, batch_size=256,
        normalize_advantages=True, learning_rate=2.5e-4, lr_schedule="linear", lr_final_share=0.0,
        ppo_clip=0.1, ppo_clip_final=0.0,
    ),
}  # fmt: skip

WITHOUT_STICKY_ACTIONS = ("nature", "double", "prioritized", "rainbow", "der", "pqn", "a2c", "ppo")

# What stands in for our presets under an algorithm that does not suit them.
PLAIN = {"fast": PRESETS["tiny"], "classic": _PLAIN_CLASSIC}

# What any preset needs changed where there are no pictures.
WITHOUT_PICTURES = dict(
    network="mlp", layers=None, frame_stack=1, reward_clip=0.0, center_frames=False,
    augment_shift=0, frame_differences=False, pooled_filters=0, v_min=-100.0, v_max=100.0,
)  # fmt: skip
# Outside Atari a reward's size matters.
UNCLIPPED = dict(reward_clip=0.0, scale_rewards=True)
WIDE_BINS = dict(bins=101, bin_limit=200.0)
# Where the game adds no chance, long returns are less noisy and a risky move can be learned.
FAST_WHERE_DETERMINISTIC = dict(
    block_steps=32, n_step=32, q_lambda=0.97, q_lambda_final=0.6, penalty_weight=0.3,
    shortfall_weight=0.6, target_tau=0.2, actor_lag=False,
    batch_size=64, train_freq=16, bin_knee=2.0, steps=360_000,
)  # fmt: skip
# In a long run, precision matters more than a quick start, and prizes more than their number.
LONG_RUN_STEPS = 1_000_000
FAST_WHEN_LONG = dict(learning_rate=8e-4, q_lambda_final=0.6)
TRUE_REWARDS = UNCLIPPED | dict(reward_unit="mean", bins=71, bin_limit=300.0)
PRIZE_WEIGHT = 0.25  # In full, prizes halve Breakout's score.
# Such an env may be slow or its task short, so each of its steps is learned from twice as often.
FAST_OUTSIDE_ATARI = dict(num_envs=16, batch_size=32, train_freq=4, target_update_freq=64)
