"""Brings a stored run up to date as it is opened. No other module knows of older formats.

It works on what has been read, and writes nothing: the run's files take the present format when
it next trains. tests/fixtures holds runs of every format that has been released.
"""

import dataclasses
import shlex
from collections.abc import Callable
from typing import Any

from settings import LEARNING_NAMES, Settings, UsageError, Variant, field_names
from utils.run_folder.layout import RunFolder
from utils.system.provenance import IMPORTED

FORMAT_VERSION = 2
NOT_RECORDED = "not recorded"  # In what an env was made with, this fits any value.
Values = dict[str, Any]

# What a run of format 1 did before each of these settings existed. It has all of the others.
_BEFORE_IT_EXISTED: Values = dict(
    recurrent=False, successor_bonus=0.0, env_kwargs="", wrappers="", game_mode=None,
    difficulty=None, action_masks=False, actions="", auto_fire=False, scale_rewards=False,
    reward_unit="largest", observation="by_shape", normalize=False, pool_steps=False,
    frame_differences=False, pooled_filters=0, recurrent_units=128, block_steps=0,
    q_lambda_final=None, advantage_learning=0.0, advantage_learning_final=None, actor_lag=False,
    rmsprop_centered=True, weight_decay=0.0, random_warmup=True, bins=51, bin_limit=20.0,
    bin_knee=0.5, gae_lambda=0.95, normalize_advantages=False, entropy_weight=0.01,
    value_weight=0.5, ppo_clip=0.2, ppo_clip_final=None, info_keys="is_success", track="none",
    final_episodes=30, eval_sample=False, channels="auto", reward_power=1.0, replay_share=1.0,
    ema_share=0.0, lr_power=0.8, value_knee=0.0, eval_env_kwargs=None, eval_wrappers=None,
    eval_game_mode=None, eval_difficulty=None, blunder_gap=0.0, combine_actions=True,
    target_entropy=-1.0, initial_temperature=1.0, reward_scale=1.0, actor_period=1, noise_hold=1,
    vector_network="mlp", int32_seeds=False, spaces="", dataset="", offline=False, pretrain_steps=0,
    dataset_share=0.5, imitation_weight=1.0, imitation_temperature=1.0, imitation_steps=50_000,
)  # fmt: skip
_BEFORE_IT_EXISTED_IN_FORMAT_2: Values = dict(target_entropy_final=None)
# Training goes on with whole penalties and shortfalls.
_REMOVED = ("penalty_weight", "penalty_steps", "shortfall_weight")
_BY_SHAPE = "by_shape"


def upgrade_settings(values: Values, version: int) -> Values:
    values = _BEFORE_IT_EXISTED_IN_FORMAT_2 | values
    if version == FORMAT_VERSION:
        return values
    values = _BEFORE_IT_EXISTED | {k: x for k, x in values.items() if k not in _REMOVED}
    values["picture_network"] = values.get("network")
    if (weight := values.pop("prize_weight", 1)) != 1:  # The nearest power, for rewards near 10.
        values["reward_power"] = 0.75 if weight else 0.0
    if values["reward_unit"] == "mean":
        values["reward_unit"] = "usual"
    for name, too_few in (("eval_episodes", 5), ("final_episodes", 30)):  # For short episodes.
        values[name] = None if values.get(name) == too_few else values.get(name)
    if values["observation"] == _BY_SHAPE:
        values["observation"] = "auto"
    preset, algorithm = values.get("preset"), values.get("algorithm")
    if algorithm in ("sarsa", "pqn", "a2c", "ppo") and preset in ("fast", "classic"):
        values["preset"] = f"{preset}_{algorithm}"
    return values


def upgrade_header(about: Values, values: Values, version: int, folder: RunFolder) -> Values:
    """The `run` entry of settings.json, whose settings as they are stored are `values`."""
    if version == FORMAT_VERSION:
        return about
    about = {"made_with": {}, "provenance": [], "parts": {}, "dataset_digest": ""} | about
    if about["made_with"] and isinstance(about["made_with"], dict):
        about["made_with"] = about["made_with"] | {"tables": NOT_RECORDED}
    flags = {name for name in field_names(Variant) if values.get(name) is True}
    try:
        flags |= (about["named_by"] or {"flags": {}})["flags"].keys()
        for first in about["provenance"][:1]:
            flags |= {word[2:].partition("=")[0] for word in shlex.split(first.get("command", ""))}
    except (LookupError, TypeError, AttributeError, ValueError):
        raise UsageError("its record of the first command is damaged") from None
    about["changed"] = [name for name in LEARNING_NAMES if name in flags and name != "preset"]
    only_step_0 = (folder.play_dir / "model-0.index").exists() and not folder.train_dir.exists()
    if only_step_0 and not about["provenance"]:
        about["provenance"] = [{"device": IMPORTED}]
    by_shape = values.get("observation", _BY_SHAPE) == _BY_SHAPE
    return about | {"pending": [_BY_SHAPE] * by_shape}


def settle_with_env(pending: list[str], s: Settings, get_space: Callable[[], Any]) -> Settings:
    """Completes the upgrade with what only the env can tell, so that a list need not open it.

    Format 1 could read an observation by its shape alone."""
    if _BY_SHAPE not in pending or (space := get_space()) is None:
        return s
    shape: Any = space.shape if hasattr(space, "is_bounded") and space.is_bounded() else ()
    if len(shape) == 3 or (len(shape) == 2 and (space.dtype == "uint8" or min(shape) >= 8)):
        channels = "first" if len(shape) == 3 and shape[0] <= 4 < shape[2] else "last"
        return dataclasses.replace(s, observation="picture", channels=channels)
    return dataclasses.replace(s, observation="vector")


def stamped(state: Values) -> Values:
    """Each checkpoint says its own format, as a run's two checkpoints may differ in it."""
    return state | {"format_version": FORMAT_VERSION}


def upgrade_state(state: Values) -> Values:
    """A training checkpoint's state."""
    if state.pop("format_version", 1) == FORMAT_VERSION:
        return state
    state["evaluator"] = state.pop("judge")
    loop, learner = state["loop"], state["loop"]["learner"]
    if _upgrade_envs(loop["envs"]):  # So that no new score competes with those.
        state["evaluator"]["protocol"]["score"], state["game_log"]["recent"] = "shaped", []

    no_statistics = {"moments": {}, "rewards": (False, 0.0, 1.0), "rounds": (0, 0)}
    statistics = learner.setdefault("statistics", no_statistics)
    statistics["first_rewards"] = [statistics["rewards"][2]] * statistics.pop("rewards_averaged", 0)
    statistics["largest_gain"] = statistics["rewards"][1]
    learner["store"]["capacity"] = 0
    explorer, memory = loop.pop("explorer"), learner.pop("memory")
    learner["acting_rng"] = explorer.pop("rng")
    algorithm = learner["algorithm"] = {"updater": learner.pop("updater"), "memory": memory}
    if "gathered" in memory:
        algorithm["kept"] = {name: memory.pop(name) for name in ("ready", "gathered")}
    if "hidden" in memory:
        algorithm["hidden"] = {"table": memory.pop("hidden")}
    algorithm |= {"acted": memory.pop("acted")} if "acted" in memory else {"explorer": explorer}
    return state


def _upgrade_envs(envs: Values) -> bool:
    """Returns whether the scores so far were taken after a user's wrappers.

    The empty fingerprint matches only Atari, and Gymnasium's own envs without wrappers. Any other
    may have been edited, and so starts new episodes."""
    envs["fingerprint"], envs["tables"] = {"code": {}, "start": {}}, {}
    envs["shaped_returns"], wrappers = envs["scores"].copy(), set()
    for env in envs["envs"]:
        if "joystick" in env:
            env.setdefault("life_begins", False)
        elif isinstance(layers := env["layers"], list):
            env["own_reward"], env["generators"] = 0.0, None
            for layer in layers:
                layer["tables"], layer["simulations"] = {}, {}
            wrappers |= {layer["type"] for layer in layers[:-1]}
    return bool(wrappers - {"OrderEnforcing", "PassiveEnvChecker", "TimeLimit"})
