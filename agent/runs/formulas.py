"""The formulas that fill in `auto` settings. settings.py describes each beside its setting."""

import math
from collections.abc import Callable
from typing import Any

from agent.algorithms import ALGORITHMS, algorithm_of
from agent.envs.facts import EnvFacts
from agent.networks.torsos import TORSOS
from settings import Settings
from utils.system import machine

_MAX_THREADS = 8
_LARGEST_UNSTRIDED_GRID = 12
_EVALUATION_PERIOD, _EVALUATION_PERIOD_TO_STOP_BY = 400_000, 20_000


def _layers(s: Settings, env: EnvFacts) -> str:
    """A large grid is halved until the dense layer after it is small."""
    layers = TORSOS[s.network].default_layers.split()
    if s.network == "grid" and env.kind == "grid":
        halvings = math.ceil(math.log2(env.side / _LARGEST_UNSTRIDED_GRID))
        layers[1:1] = ["32@3x3/2:same"] * halvings
    return " ".join(layers)


def _max_frames(s: Settings, env: EnvFacts) -> int:
    usual = 108_000 if env.id.rom or env.kind == "picture" else 10_000
    return min(max(usual, env.time_limit), 10**9)


def _eval_freq(s: Settings, env: EnvFacts) -> int:
    if s.target_score is not None or s.patience:
        return _EVALUATION_PERIOD_TO_STOP_BY
    return max(_EVALUATION_PERIOD, s.steps // max(1, s.steps // _EVALUATION_PERIOD))


def _uses(s: Settings, name: str) -> bool:
    return name in algorithm_of(s).uses(s)


def wants_onednn(env: EnvFacts) -> bool:
    return env.kind != "vector" and machine.is_x86()


# In this order: a formula may read the settings above it.
FORMULAS: dict[str, Callable[[Settings, EnvFacts], Any]] = {
    "action_masks": lambda s, env: env.has_masks and bool(env.actions.choices),
    # A mask may rule out combinations, which a distribution for each part could not obey.
    "combine_actions": lambda s, env: (
        ALGORITHMS[s.algorithm].needs_numbered_actions
        or len(env.actions.choices) == 1
        or s.action_masks
    ),
    "offline": lambda s, env: ALGORITHMS[s.algorithm].is_offline,
    "pretrain_steps": lambda s, env: s.learning_starts if s.dataset and not s.offline else 0,
    "imitation_weight": lambda s, env: 0.01 if s.offline else 0.1,
    "imitation_temperature": lambda s, env: max(1e-6, round(0.3 * s.imitation_weight, 9)),
    "augment_shift": lambda s, env: int(bool(s.dataset) and env.kind == "picture"),
    "frame_skip": lambda s, env: env.id.frame_skip,
    "sticky": lambda s, env: env.id.sticky,
    "max_frames": _max_frames,
    "grey": lambda s, env: "ale" if env.id.rom else "none",
    "normalize": lambda s, env: env.has_quantities,
    "frame_stack": lambda s, env: 4 if env.kind == "picture" and not env.is_stack else 1,
    "reward_clip": lambda s, env: float(env.is_atari_screen),
    "reward_power": lambda s, env: 0.75 if env.id.rom else 1.0,
    "scale_rewards": lambda s, env: not s.reward_clip,
    "v_min": lambda s, env: -10.0 if s.reward_clip else -100.0,
    "v_max": lambda s, env: 10.0 if s.reward_clip else 100.0,
    "bins": lambda s, env: 51 if s.reward_clip else 101,
    "bin_limit": lambda s, env: 20.0 if s.reward_clip else 200.0,
    "head": lambda s, env: ALGORITHMS[s.algorithm].default_head,
    # Fixed bins need the knee for their range. Other heads learn far worse with it.
    "value_knee": lambda s, env: float(s.head in ("c51", "hl_gauss")),
    "reward_unit": lambda s, env: "usual" if s.value_knee or s.reward_power < 1 else "capped",
    "network": lambda s, env: {"grid": "grid", "vector": s.vector_network}.get(
        env.kind, s.picture_network
    ),
    "layers": _layers,
    "n_step": lambda s, env: (_uses(s, "block_steps") and s.block_steps) or 1,
    "actor_lag": lambda s, env: _uses(s, "actor_lag") and s.target_tau == 1,
    "lr_steps": lambda s, env: s.steps,
    "per_beta_steps": lambda s, env: s.steps,
    "epsilon_start": lambda s, env: float(not s.noisy),
    "epsilon_steps": lambda s, env: max(1, s.steps // 10),
    "eval_freq": _eval_freq,
    # Threads cost more than they give on a small network.
    "threads": lambda s, env: (
        min(machine.cpu_count(), _MAX_THREADS) if env.kind == "picture" else 1
    ),
    "onednn": lambda s, env: wants_onednn(env) and s.batch_size > 1,
}
