"""Presets: named recipes, as plain data. new_settings.py puts the flags over them."""

from typing import Any

from agent.action_layout import ActionLayout

AUTO = None  # Filled in by the setting's formula.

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
    picture_network="der", learning_rate=1e-4, optimizer_epsilon=1.5e-4, learning_starts=1600,
    train_freq=1, target_update_freq=2000, n_step=20, replay_size=100_000, steps=100_000,
    eval_freq=25_000, eval_epsilon=0.001,
)  # fmt: skip
_ZOO: dict[str, Any] = dict(
    init="orthogonal", split_streams=False, huber_delta=0.0, max_grad_norm=0.5,
    optimizer_epsilon=1e-5, learning_starts=0, life_terminal=True, steps=10_000_000,
    eval_epsilon=0.0, eval_sample=True,
)  # fmt: skip

# Nothing in our recipes depends on the budget: --steps only says where to stop. The averaged
# weights stand in for the small learning rate with which a planned run would end.
_NO_HORIZON: dict[str, Any] = dict(
    lr_schedule="power", lr_steps=50_000, ema_share=0.04, per_beta_steps=400_000
)
# Rewards are learned in a unit found in play, and fixed bins span returns of any size.
_ANY_SCALE: dict[str, Any] = dict(
    reward_clip=0.0, scale_rewards=AUTO, reward_unit=AUTO, value_knee=AUTO, huber_delta=0.0,
    atoms=127, v_min=-1e5, v_max=1e5, bins=127, bin_limit=1e5, blunder_gap=10.0,
)  # fmt: skip
_PIXELS = _NO_HORIZON | _ANY_SCALE | dict(
    picture_network="patches", layer_norm="dense", split_streams=False, init="he",
    frame_differences=True, pooled_filters=128, head="hl_gauss",
    frame_size=64, center_frames=True, pixel_divisor=64.0, life_terminal=True,
    block_steps=16, q_lambda=0.95, q_lambda_final=0.6, discount=0.98, actor_lag=AUTO,
    num_envs=16, batch_size=32, train_freq=4, target_update_freq=64,
    replay_size=600_000, replay_share=0.5, learning_starts=4096,
    optimizer="soap", learning_rate=2e-3, optimizer_epsilon=1e-7, weight_decay=0.1,
    epsilon_final=0.01, epsilon_steps=20_000, explore_hold=100,
    imitation_weight=4.0, imitation_temperature=0.1, augment_shift=AUTO,
    steps=400_000, eval_freq=AUTO,
)  # fmt: skip
# Atari's steps are cheap, so each is replayed less. Its large rewards count for more than its small
# ones, but in full they would swamp them.
_FAST = _PIXELS | dict(
    num_envs=32, batch_size=128, train_freq=32, target_update_freq=512, learning_rate=4e-3,
    reward_power=AUTO, atoms=71, v_min=-300.0, v_max=300.0, bins=71, bin_limit=300.0,
)  # fmt: skip
_TINY = _NO_HORIZON | dict(
    picture_network="compact", layer_norm="dense", split_streams=False, init="he",
    frame_size=42, center_frames=True, pixel_divisor=64.0, life_terminal=True, scale_rewards=AUTO,
    n_step=8, discount=0.97, huber_delta=0.0, target_update_freq=800,
    num_envs=16, batch_size=64, train_freq=8, replay_size=100_000, learning_starts=5000,
    learning_rate=1e-3, optimizer_epsilon=1e-5, max_grad_norm=10.0,
    epsilon_final=0.01, epsilon_steps=25_000, explore_hold=100,
    steps=260_000, eval_freq=130_000,
)  # fmt: skip
_PLAIN_CLASSIC = _NO_HORIZON | _ANY_SCALE | dict(
    picture_network="mlp", split_streams=False, noisy_sigma=0.1, frame_stack=1, max_frames=AUTO,
    target_update_freq=256, num_envs=32, batch_size=128, learning_starts=1000, learning_rate=2e-3,
    eval_epsilon=0.0, steps=300_000, eval_freq=10_000, video_freq=500,
)  # fmt: skip
_CLASSIC = _PLAIN_CLASSIC | dict(
    layer_norm="dense", init="he", block_steps=16, q_lambda=0.8, discount=0.995,
    train_freq=32, replay_size=100_000, optimizer="soap", weight_decay=0.1,
    epsilon_final=0.02, epsilon_steps=10_000, imitation_weight=AUTO,
)  # fmt: skip

# With no replay, all variety must come from the latest play. So SARSA and PQN gather more of it for
# each update and explore more. They do better with Adam and a plain network.
_ROLLOUTS = dict(rollout_epochs=4, q_lambda=0.9, epsilon_final=0.1)
_TINY_ROLLOUTS = _TINY | _ROLLOUTS | dict(
    rollout_steps=128, epsilon_steps=50_000, lr_steps=150_000, steps=600_000, eval_freq=AUTO
)  # fmt: skip
_CLASSIC_ROLLOUTS = _PLAIN_CLASSIC | _ROLLOUTS | dict(
    n_step=8, max_grad_norm=10.0, epsilon_steps=8000
)  # fmt: skip
_PQN = dict(algorithm="pqn", n_step=1, layer_norm="all")

# They play by drawing from the policy, as some tasks can only be solved by chance.
_ACTOR_CRITIC = dict(head="policy", eval_epsilon=0.0, eval_sample=True, normalize_advantages=True)
_FAST_ACTOR_CRITIC = _FAST | _ACTOR_CRITIC | dict(
    gae_lambda=0.9, learning_starts=1024, learning_rate=1e-3, lr_steps=200_000,
    reward_clip=AUTO, scale_rewards=AUTO, reward_power=1.0,
)  # fmt: skip
_CLASSIC_ACTOR_CRITIC = _CLASSIC | _ACTOR_CRITIC | dict(
    discount=0.99, split_streams=True, learning_starts=256
)  # fmt: skip

# SAC with few, strong updates, as a step of a simulator costs far less than an update.
# With so few updates, the target critics must follow quickly for values to spread. Multi-step
# returns would spread them too, but the MuJoCo bodies then settle on worse gaits.
_CONTROL: dict[str, Any] = _NO_HORIZON | dict(
    algorithm="sac", layer_norm="first", split_streams=False, max_frames=AUTO,
    reward_clip=0.0, scale_rewards=True, reward_unit="usual", reward_scale=0.1, huber_delta=0.0,
    num_envs=8, batch_size=256, train_freq=8, actor_period=2, target_tau=0.1,
    learning_starts=5000, explore_hold=30, noise_hold=16,
    target_entropy=0.0, target_entropy_final=-0.7, initial_temperature=0.01, imitation_weight=0.2,
    optimizer="soap2", learning_rate=3e-3, lr_steps=200_000, weight_decay=0.01,
    eval_epsilon=0.0, steps=300_000, eval_freq=25_000, video_freq=500,
)  # fmt: skip
_SMALL_PICTURES: dict[str, Any] = dict(
    picture_network="patches", frame_size=64, frame_differences=True, center_frames=True,
    pixel_divisor=64.0, frame_stack=AUTO, eval_freq=100_000,
)  # fmt: skip
# With any continuous part, they play their likeliest action, and need no reward for entropy.
_GAUSSIAN = _CLASSIC_ACTOR_CRITIC | dict(
    init="orthogonal", layer_norm="none", entropy_weight=0.0, eval_sample=False, gae_lambda=0.9,
    num_envs=16, learning_rate=1e-3, lr_steps=200_000, steps=1_000_000, eval_freq=50_000,
)  # fmt: skip
_CONTROL_A2C = _GAUSSIAN | dict(algorithm="a2c", rollout_steps=16)
_CONTROL_PPO = _GAUSSIAN | dict(algorithm="ppo", rollout_steps=64, rollout_epochs=5, batch_size=256)

_BC: dict[str, Any] = dict(
    algorithm="bc", head="actor", scale_rewards=False, reward_power=1.0, value_knee=0.0,
    steps=200_000,
)  # fmt: skip
# It has PPO's actor, so that PPO can go on from its weights.
_CONTROL_BC = _CONTROL | _BC | dict(layer_norm="none", train_freq=32)

# docs/algorithms.md lists where each preset departs from its source.
PRESETS: dict[str, dict[str, Any]] = {
    # Ours: Atari in minutes on a CPU.
    "fast": _FAST,
    # Any other env with pictures.
    "pixels": _PIXELS,
    # Vectors and grids.
    "classic": _CLASSIC,
    # Plain DQN on very small frames. It learns Pong, and stalls on harder games.
    "tiny": _TINY,
    "fast_sarsa": _TINY_ROLLOUTS | dict(algorithm="sarsa"),
    "fast_pqn": _TINY_ROLLOUTS | _PQN,
    "fast_a2c": _FAST_ACTOR_CRITIC | dict(algorithm="a2c", rollout_steps=8, steps=1_000_000),
    "fast_ppo": _FAST_ACTOR_CRITIC | dict(
        algorithm="ppo", rollout_epochs=3, batch_size=256, steps=600_000
    ),
    "classic_sarsa": _CLASSIC_ROLLOUTS | dict(algorithm="sarsa"),
    "classic_pqn": _CLASSIC_ROLLOUTS | _PQN,
    "classic_a2c": _CLASSIC_ACTOR_CRITIC | dict(
        algorithm="a2c", num_envs=16, rollout_steps=16, gae_lambda=0.9, normalize_advantages=False
    ),
    "classic_ppo": _CLASSIC_ACTOR_CRITIC | dict(
        algorithm="ppo", rollout_epochs=4, batch_size=256, learning_rate=3e-3
    ),
    "fast_bc": _FAST | _BC,
    "classic_bc": _CLASSIC | _BC,
    # DQN as agent/algorithms/dqn.py has it, at a size that suits CartPole. Its score there rises
    # and falls again, so it stops at the one that Gymnasium counts as solved.
    "textbook": dict(
        env="CartPole-v1", huber_delta=0.0, discount=0.98, batch_size=64, train_freq=2,
        replay_size=100_000, learning_starts=1000, target_update_freq=256, max_grad_norm=10.0,
        learning_rate=1e-3, lr_schedule="power", lr_steps=20_000, lr_power=1.0, epsilon_steps=8000,
        eval_epsilon=0.0, steps=100_000, eval_freq=2000, eval_episodes=20, target_score=475.0,
    ),
    # Continuous actions.
    "control": _CONTROL,
    # For an env whose steps are slow or costly: four times the updates for each step.
    "control_costly": _CONTROL | dict(
        num_envs=4, train_freq=2, target_tau=0.05, lr_steps=50_000, steps=100_000, eval_freq=10_000
    ),
    "control_pixels": _CONTROL | _SMALL_PICTURES | dict(
        batch_size=64, replay_size=100_000, optimizer="soap", learning_rate=1e-3
    ),
    "control_a2c": _CONTROL_A2C,
    "control_ppo": _CONTROL_PPO,
    "control_bc": _CONTROL_BC,
    "control_pixels_bc": _CONTROL_BC | _SMALL_PICTURES | dict(batch_size=64, optimizer="soap"),
    "control_pixels_a2c": _CONTROL_A2C | _SMALL_PICTURES,
    "control_pixels_ppo": _CONTROL_PPO | _SMALL_PICTURES,
    # Haarnoja et al. 2018, table 1, as rail-berkeley/softlearning sets it.
    "sac": dict(
        algorithm="sac", vector_network="mlp256", init="glorot", learning_rate=3e-4,
        batch_size=256, train_freq=1, target_tau=0.005, learning_starts=10_000, huber_delta=0.0,
        normalize=False, max_frames=AUTO, eval_epsilon=0.0, steps=1_000_000, eval_freq=10_000,
    ),
    # Mnih et al. 2015, as google-deepmind/dqn_zoo sets it.
    "nature": _NATURE,
    # google/dopamine's DQN (Adam, MSE). Our loss is half of its, so Adam's epsilon is too.
    "dopamine": dict(
        picture_network="dopamine", init="glorot", sticky=0.25,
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

# Our recipe for each kind of env, and what takes its place for the other algorithms.
_OTHERS = "sarsa", "pqn", "a2c", "ppo", "bc"
_FOR_ALGORITHM = {
    "fast": {name: f"fast_{name}" for name in _OTHERS},
    "pixels": {name: f"fast_{name}" for name in _OTHERS},
    "classic": {name: f"classic_{name}" for name in _OTHERS},
    "tiny": {name: f"fast_{name}" for name in ("sarsa", "pqn")},
    "control": {name: f"control_{name}" for name in ("a2c", "ppo", "bc")},
    "control_pixels": {name: f"control_pixels_{name}" for name in ("a2c", "ppo", "bc")},
}


def for_env(kind: str, is_atari_screen: bool, actions: ActionLayout) -> str:
    if actions.num_continuous:
        return "control_pixels" if kind == "picture" else "control"
    return "fast" if is_atari_screen else "pixels" if kind == "picture" else "classic"


def algorithm_for(actions: ActionLayout) -> str:
    """PPO takes the actions that neither DQN nor SAC can."""
    if actions.is_numbered:
        return "dqn"
    return "sac" if actions.is_bounded and not actions.choices else "ppo"


def for_algorithm(preset: str, algorithm: str) -> str:
    return _FOR_ALGORITHM.get(preset, {}).get(algorithm, preset)
