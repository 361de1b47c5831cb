"""Which env a dataset is of, and whether a run's env fits it."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from agent.datasets.folder import MAX_POOLED, Dataset, reading
from agent.envs import ids, spaces_only
from agent.envs.base import EnvSettings, EnvSpec
from settings import NO_ENV, SPECS, UsageError, check_value

_ALL_JOYSTICK_ACTIONS = 18
_ONLY_WATCH = "RecordEpisodeStatistics", "RecordVideo"  # Wrappers that leave the task as it is.


def implied_flags(dataset: Dataset, flags: Mapping[str, Any], is_offline: bool) -> dict[str, Any]:
    """The settings under which a run's env is like the dataset's. The user's `flags` beat them."""
    env = flags.get("env") or _known_env(dataset)
    if not env and not is_offline:
        named = f", which is of {dataset.env_spec['id'][:60]!r}" if dataset.env_spec else ""
        raise UsageError(
            f"give --env, with any arguments and wrappers, for the dataset {dataset.name}{named}; "
            "or add --offline to learn with no env"
        )
    env_id = ids.parse(env or NO_ENV)
    if env_id.canonical == NO_ENV:
        storage = dataset.storage
        described = spaces_only.as_text(storage.observation_space, storage.action_space)
        masks = {"action_masks": True} if _has_masks(dataset) else {}
        return {"env": NO_ENV, "spaces": described} | masks
    if not env_id.rom:
        return {"env": env}
    rules = _atari_rules(dataset)
    if "env" in flags:  # These may differ between the dataset's games and the run's.
        rules = {n: x for n, x in rules.items() if n not in ("sticky", "game_mode", "difficulty")}
    return {"env": env} | rules


def check_fit(dataset: Dataset, env: EnvSettings, spec: EnvSpec) -> None:
    if not dataset.episodes:
        raise UsageError(f"the dataset {dataset.name} holds no episode")
    if fault := misfit(dataset, env, spec):
        raise UsageError(f"{dataset.name} does not fit {env.env}, from episode 0 on: {fault}")


def misfit(dataset: Dataset, env: EnvSettings, spec: EnvSpec) -> str | None:
    assert spec.actions
    seen, done = dataset.storage.observation_space, dataset.storage.action_space
    if not _fits(done, spec.actions.space, with_bounds=True):
        return f"its actions are {_brief(done)}, and the env's are {_brief(spec.actions.space)}"
    if spec.observer:
        wanted = spaces_only.numeric_part(spec.observer.space)
        if _fits(seen, wanted, with_bounds=False):
            return None
        return f"its observations are {_brief(seen)}, and the env's are {_brief(wanted)}"

    shape, rom = seen.shape or (), ids.rom_of(dataset.env_spec.get("id", ""))
    is_screen = seen.dtype == np.uint8 and len(shape) > 1 and shape[2:] in ((), (1,), (3,))
    if not (is_screen if spec.is_image else shape == spec.layout.shape):
        return f"its observations are {_brief(seen)}, not single screens or, for a -ram id, the RAM"
    if rom and rom != ids.rom_of(env.env):
        return f"it is of the game {rom}"
    if (skip := _atari_rules(dataset).get("frame_skip", env.frame_skip)) != env.frame_skip:
        return f"it was recorded with --frame_skip={skip}, and the run has {env.frame_skip}"
    return None


def _has_masks(dataset: Dataset) -> bool:
    with reading(f"episode 0 of {dataset.name}"):
        first = dataset.storage.get_episodes(range(min(1, dataset.episodes)))
        return any("action_mask" in (episode.get("infos") or {}) for episode in first)


def _known_env(dataset: Dataset) -> str:
    """Its id, if that alone makes the same env here, with no import and no argument."""
    if not (spec := dataset.env_spec):
        return ""
    if ids.rom_of(spec["id"]):
        is_ram = spec["kwargs"].get("obs_type") == "ram" and not ids.parse(spec["id"]).ram
        return f"{ids.rom_of(spec['id'])}-ram" if is_ram else str(spec["id"])
    known = gym.registry.get(spec["id"])
    wrappers = [x for x in spec["wrappers"] if x.get("name") not in _ONLY_WATCH]
    if not known or ":" in spec["id"] or wrappers:
        return ""
    with contextlib.suppress(TypeError):
        unused = {"render_mode": None}
        if json.loads(json.dumps(known.kwargs | unused)) == spec["kwargs"] | unused:
            return str(spec["id"])
    return ""


def _atari_rules(dataset: Dataset) -> dict[str, Any]:
    rules = {"max_pool": bool(dataset.metadata.get(MAX_POOLED))}
    if dataset.storage.action_space == spaces.Discrete(_ALL_JOYSTICK_ACTIONS):
        rules["full_action_space"] = True
    if not ids.rom_of(dataset.env_spec.get("id", "")):
        return rules
    with reading(f"the metadata of {dataset.name}"):
        kwargs = dataset.env_spec["kwargs"]
        skip = kwargs.get("frameskip", 4)
        skip = ids.RANDOM_SKIP if isinstance(skip, list) else skip
        for wrapper in dataset.env_spec["wrappers"]:  # Such as Gymnasium's AtariPreprocessing.
            arguments = wrapper.get("kwargs") or {}
            if (frames := arguments.get("frame_skip", arguments.get("skip", 1))) > 1:
                skip, rules["max_pool"] = skip * frames, True
    stated = {
        "frame_skip": skip,
        "sticky": kwargs.get("repeat_action_probability"),
        "game_mode": kwargs.get("mode"),
        "difficulty": kwargs.get("difficulty"),
    }
    for name, value in stated.items():
        check_value(SPECS[name], value)
    return rules | {name: value for name, value in stated.items() if value is not None}


def _fits(recorded: Any, wanted: Any, with_bounds: bool) -> bool:
    """A recording may have more keys, and other types of number."""
    if type(recorded) is not type(wanted) and not isinstance(wanted, type(recorded)):
        return False
    if isinstance(wanted, spaces.Dict):
        return all(_fits(recorded.get(key), x, with_bounds) for key, x in wanted.items())
    if isinstance(wanted, spaces.Tuple):
        pairs = zip(recorded, wanted, strict=False)
        return len(recorded) == len(wanted) and all(_fits(*x, with_bounds) for x in pairs)
    if recorded.shape != wanted.shape:
        return False
    # A picture's bounds say what its numbers mean, and so do an action's.
    if isinstance(wanted, spaces.Box) and not with_bounds and len(wanted.shape) < 3:
        return True
    names = "low", "high", "n", "nvec", "start"
    return all(np.allclose(getattr(recorded, x, 0), getattr(wanted, x, 0)) for x in names)


def _brief(space: Any) -> str:
    text = " ".join(str(space).split())
    return (
        text if len(text) <= 100 else f"{type(space).__name__} of shape {space.shape or text[:99]}"
    )
