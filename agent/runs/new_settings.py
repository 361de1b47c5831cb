"""A new run's settings: the preset and flags, completed from the game and this machine."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec, has_masks
from agent.networks.layer_list import parse_layers
from agent.networks.size import Size
from agent.networks.torsos import TORSOS
from agent.runs import rules
from agent.runs.layering import Traits, apply_preset
from agent.runs.presets import PRESETS
from agent.runs.selection import read_record
from agent.states import Layout
from agent.training import warm_start
from settings import Settings, UsageError, pick
from utils.run_folder.layout import RunFolder, user_path
from utils.system import machine

_MAX_AUTO_THREADS = 8
_LARGEST_UNSTRIDED_GRID = 12
_FOR_PICTURES = {"frame_size", "crop", "grey", "resize", "pixel_divisor", "augment_shift"}


def new_settings(flags: dict[str, Any]) -> tuple[Settings, EnvSpec]:
    """Settings with every auto value worked out, and the game that they make."""
    env_id = ids.parse(flags.get("env", Settings.env))
    flags = flags | {"env": env_id.canonical}
    _check_for_this_env(flags, atari=bool(env_id.rom))
    if _starts_from_tiny_weights(flags):
        flags = flags | {"preset": "tiny"}
    traits = traits_of(flags)
    settings = apply_preset(flags, traits)
    rules.check(settings)
    pictures = traits.kind == "picture"
    autos = {
        "frame_skip": env_id.frame_skip,
        "sticky": env_id.sticky,
        "grey": "ale" if env_id.rom else "none",
        # Threads cost more than they give on a small network.
        "threads": min(machine.cpu_count(), _MAX_AUTO_THREADS) if pictures else 1,
        "onednn": traits.kind != "vector" and machine.is_x86() and settings.batch_size > 1,
    }
    missing: dict[str, Any] = {k: v for k, v in autos.items() if getattr(settings, k) is None}
    settings = dataclasses.replace(settings, **missing)
    if traits.kind == "vector" and settings.augment_shift:
        raise UsageError(f"--augment_shift needs images, and {settings.env} gives vectors")
    return settings, env_spec(pick(EnvSettings, settings))


def traits_of(flags: Mapping[str, Any]) -> Traits:
    """What the env and the first weights call for."""
    traits = _traits_of_env(flags)
    if flags.get("init_from"):
        # A run resumes without its source. A new one reports the fault as it takes the weights.
        with contextlib.suppress(UsageError):
            source = read_record(RunFolder(user_path(flags["init_from"]))).settings
            if source.head == "hl_gauss":  # With another knee, its outputs would be other returns.
                called_for = {**traits.settings, "bin_knee": source.bin_knee}
                unclipped = source.scale_rewards and source.reward_unit == "mean"
                weight = source.prize_weight if unclipped else None
                return dataclasses.replace(traits, settings=called_for, source_prize_weight=weight)
    return traits


def _traits_of_env(flags: Mapping[str, Any]) -> Traits:
    """Makes the env once, to see what it gives."""
    env_id = ids.parse(flags.get("env", Settings.env))
    if env_id.rom and not env_id.ram:
        return Traits(deterministic=env_id.deterministic)
    if env_id.ram:  # A whole Atari game, though its observations are vectors.
        return Traits("vector", True, dict(max_frames=Settings.max_frames, normalize=True))
    how = {name: flags.get(name, "") for name in ("env_kwargs", "wrappers")}
    env = EnvSettings(env=env_id.canonical, observation=flags.get("observation", "auto"), **how)
    layout = env_spec(env).layout
    if (
        layout.kind != "picture"
        and "observation" not in flags
        and _asks_for_pictures(flags, layout)
    ):
        by_shape = dataclasses.replace(env, observation="by_shape")
        if env_spec(by_shape).is_image:
            env, layout = by_shape, env_spec(by_shape).layout
    called_for: dict[str, Any] = dict(
        observation=env.observation,
        action_masks=has_masks(env),
        normalize=any(any(part.quantities) for part in layout.parts.values()),
    )
    if layout.kind == "picture" and layout.frames.shape[2] not in (1, 3):  # Already a stack.
        called_for["frame_stack"] = 1
    if layout.kind == "grid":
        called_for |= dict(network="grid", layers=_grid_layers(max(layout.frames.shape[:2])))
    return Traits(layout.kind, False, called_for)


def _asks_for_pictures(flags: Mapping[str, Any], layout: Layout) -> bool:
    """By a flag for pictures, or by convolutions that the grid or table is too small for."""
    if flags.keys() & _FOR_PICTURES:
        return True
    named = TORSOS[flags["network"]].layers if "network" in flags else "1"
    layers = parse_layers(flags.get("layers") or named)
    try:
        functools.reduce(Size.after, layers, Size(layout.frames.shape))
    except UsageError:
        return True
    return False


def _grid_layers(side: int) -> str:
    """A large grid is halved until the dense layer after it is small."""
    first, last = TORSOS["grid"].layers.split()
    halvings = max(0, math.ceil(math.log2(side / _LARGEST_UNSTRIDED_GRID)))
    return " ".join([first, *["32@3x3/2:same"] * halvings, last])


def _check_for_this_env(flags: Mapping[str, Any], atari: bool) -> None:
    if atari and (flags.get("env_kwargs") or flags.get("wrappers")):
        raise UsageError(
            "--env_kwargs and --wrappers are not for Atari games, which qarcade runs itself; see "
            "--game_mode and --difficulty, or register an env of your own on ale_py"
        )
    variation = any(flags.get(name) is not None for name in ("game_mode", "difficulty"))
    if not atari and (variation or flags.get("sticky") or flags.get("frame_skip") not in (None, 1)):
        raise UsageError(
            "--sticky, --frame_skip, --game_mode and --difficulty are for Atari games, not "
            f"{flags['env']}"
        )


def _starts_from_tiny_weights(flags: dict[str, Any]) -> bool:
    """Those fit no layer of the default recipe, so a command that names no other one means that."""
    if not flags.get("init_from") or flags.keys() & {"preset", "network", "layers"}:
        return False
    source, _ = warm_start.read_source(Settings(init_from=flags["init_from"]))
    return bool(source.network == PRESETS["tiny"]["network"])
