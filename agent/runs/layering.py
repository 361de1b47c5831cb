"""Lays a preset, what the env and the algorithm call for, and the flags over the defaults."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from agent.algorithms import ALGORITHMS
from agent.algorithms.base import Algorithm
from agent.networks.torsos import TORSOS
from agent.runs import presets
from agent.runs.presets import PRESETS
from settings import Settings

Values = dict[str, Any]
_STEPS_WITHOUT_BLOCKS = 5
_LOOKS_TO_STOP_BY = 20
_RETURN_RANGES = {"c51": {"v_min", "v_max"}, "hl_gauss": {"bin_limit", "bin_knee"}}
_SCALE_OF_RETURNS = {"reward_clip", "scale_rewards", *_RETURN_RANGES["hl_gauss"]}


@dataclasses.dataclass(frozen=True)
class Traits:
    """What a preset must know of the env."""

    kind: str = "picture"  # Or a grid, or a vector.
    atari: bool = True
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # That it calls for.
    deterministic: bool = False  # By its id, so that --sticky changes nothing but the game.
    source_prize_weight: float | None = None  # If --init_from's run had presets.TRUE_REWARDS.


def apply_preset(flags: Mapping[str, Any], env: Traits) -> Settings:
    """Defaults, then the preset, then `flags`. Horizons are fixed here, from the first budget."""
    preset = flags.get("preset", "fast" if env.kind == "picture" else "classic")
    algorithm = ALGORITHMS[flags.get("algorithm", PRESETS[preset].get("algorithm", "dqn"))]
    values = _adapted(preset, algorithm, env) | {"preset": preset}
    values |= _following_the_budget(flags, values, algorithm)
    on_screens = env.atari and env.kind == "picture"
    is_fast_on_atari = preset == "fast" and algorithm.replays_blocks and on_screens
    steps = flags.get("steps", values.get("steps", Settings.steps))
    is_long = is_fast_on_atari and steps >= presets.LONG_RUN_STEPS and not env.deterministic
    values |= presets.FAST_WHEN_LONG if is_long else {}
    values |= _implied_by(flags, values)
    if algorithm.replays_blocks:
        values |= _for_blocks(flags, values)
    if is_fast_on_atari:
        values |= _true_rewards(flags, values, env, is_long)
    draft = Settings(**(values | dict(flags)))
    return dataclasses.replace(
        draft,
        layers=draft.layers or TORSOS[draft.network].layers,
        lr_steps=draft.lr_steps or draft.steps,
        per_beta_steps=draft.per_beta_steps or draft.steps,
        epsilon_steps=draft.epsilon_steps or max(1, draft.steps // 10),
    )


def _adapted(preset: str, algorithm: type[Algorithm], env: Traits) -> Values:
    whole = algorithm.suits_our_recipes or preset not in presets.PLAIN
    values = dict(PRESETS[preset] if whole else presets.PLAIN[preset])
    if preset == "fast" and not env.atari:
        values |= presets.UNCLIPPED
        values |= presets.WIDE_BINS | presets.FAST_OUTSIDE_ATARI if whole else {}
    if preset == "fast" and env.deterministic and algorithm.replays_blocks:
        values |= presets.FAST_WHERE_DETERMINISTIC
    if env.kind != "picture":
        values |= presets.WITHOUT_PICTURES
    return values | {**env.settings, **algorithm.preset_changes(preset)}


def _following_the_budget(
    flags: Mapping[str, Any], values: Values, algorithm: type[Algorithm]
) -> Values:
    """So that a larger --steps alone makes a better agent under `fast` and `classic`."""
    if values["preset"] not in ("fast", "classic"):
        return {}
    steps, following = flags.get("steps", values["steps"]), Values()
    if is_longer := steps > values["steps"]:
        following |= dict(lr_steps=steps, per_beta_steps=steps)
    if algorithm.suits_our_recipes and (is_longer or values["preset"] == "fast"):
        following["replay_size"] = _replay_for(steps)
    if "penalty_weight" in values:  # The last third learns from the game's own rewards.
        following["penalty_steps"] = min(Settings.penalty_steps, max(1, steps * 2 // 3))
    if steps >= values["steps"] and algorithm.replays_blocks and values["preset"] == "fast":
        # Most is gained as the rate runs out, so the last evaluation must fall at the end.
        following["eval_freq"] = steps // max(1, steps // values["eval_freq"])
    if flags.get("target_score") is not None or flags.get("patience"):
        following["eval_freq"] = min(values["eval_freq"], values["steps"] // _LOOKS_TO_STOP_BY)
    return following


def _replay_for(steps: int) -> int:
    """A third of the run, as older play is too unlike the present policy's. At most 2.5 GB."""
    return min(max(steps // 3, 50_000), 600_000)


def _true_rewards(flags: Mapping[str, Any], values: Values, env: Traits, is_long: bool) -> Values:
    """For a long run, unless first weights have learned another kind or a flag asks for one."""
    weight = presets.PRIZE_WEIGHT if is_long else None
    if flags.get("init_from"):
        weight = env.source_prize_weight
    is_histogram = {**values, **flags}.get("head") == "hl_gauss"
    if weight is None or not is_histogram or flags.keys() & _SCALE_OF_RETURNS:
        return {}
    return presets.TRUE_REWARDS | {"prize_weight": weight}


def _implied_by(flags: Mapping[str, Any], values: Values) -> Values:
    """Changes to the preset's `values`, without which a flag would not mean what it says."""
    chosen, implied = {**values, **flags}, Values()
    if "network" in flags:
        implied["layers"] = None
        if TORSOS[flags["network"]].has_stem:
            implied["frame_differences"] = False
    if chosen.get("noisy"):
        implied |= dict(epsilon_start=flags.get("epsilon_final", 0.0), epsilon_final=0.0)
    if chosen.get("munchausen"):  # It learns less surely once returns are short.
        implied["q_lambda_final"] = None
    if chosen.get("target_tau", 1) < 1:  # Such a target network is too far behind to act.
        implied["actor_lag"] = False
    if "prize_weight" in flags:  # A prize is large beside a usual reward.
        implied["reward_unit"] = "mean"
    if "reward_unit" in {**implied, **flags}:
        implied |= presets.UNCLIPPED
        chosen |= {**implied, **flags}
    if values.get("head") == "hl_gauss":
        if flags.get("output_relu") or "huber_delta" in flags:
            implied["head"] = "scalar"
        if chosen.get("reward_clip") == 0:  # Returns would pass the last bin.
            implied |= presets.UNCLIPPED | presets.WIDE_BINS
    head = {**values, **implied, **flags}.get("head", Settings.head)
    if flags.keys() & _RETURN_RANGES.get(head, set()):  # In the env's own units.
        implied["scale_rewards"] = False
    for name in flags.keys() & {"q_lambda", "advantage_learning", "ppo_clip"}:
        implied[f"{name}_final"] = None
    return implied


def _for_blocks(flags: Mapping[str, Any], values: Values) -> Values:
    if not (block := {**values, **flags}.get("block_steps")):
        # With no lambda to soften them, returns as long as the preset's blocks would mislead.
        return {"n_step": _STEPS_WITHOUT_BLOCKS} if values.get("block_steps") else {}
    if "n_step" in flags and "q_lambda" not in flags:  # Plain n-step returns.
        return dict(q_lambda=1.0, q_lambda_final=None, block_steps=max(block, flags["n_step"]))
    return {"n_step": block}
