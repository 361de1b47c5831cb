"""A new run's settings: the preset and flags, completed from the game and this machine."""

import dataclasses
from typing import Any

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.runs import rules
from agent.runs.presets import PRESETS, apply_preset
from agent.training import warm_start
from settings import Settings, UsageError, pick
from utils.system import machine

_MAX_AUTO_THREADS = 8


def new_settings(flags: dict[str, Any]) -> tuple[Settings, EnvSpec]:
    """Settings with every auto value worked out, and the game that they make."""
    env_id = ids.parse(flags.get("env", Settings.env))
    flags = flags | {"env": env_id.canonical}
    vectors = not env_spec(EnvSettings(env=env_id.canonical)).is_image
    if env_id.ram:  # A whole Atari game, though its observations are vectors.
        flags = {"max_frames": Settings.max_frames} | flags
    if _starts_from_tiny_weights(flags):
        flags = flags | {"preset": "tiny"}
    settings = apply_preset(flags, vectors)
    rules.check(settings)
    autos = {
        "frame_skip": env_id.frame_skip,
        "sticky": env_id.sticky,
        "grey": "ale" if env_id.rom else "none",
        # Threads cost more than they give on a network without convolutions.
        "threads": 1 if vectors else min(machine.cpu_count(), _MAX_AUTO_THREADS),
        "onednn": not vectors and machine.is_x86() and settings.batch_size > 1,
    }
    missing: dict[str, Any] = {k: v for k, v in autos.items() if getattr(settings, k) is None}
    settings = dataclasses.replace(settings, **missing)
    if vectors and settings.augment_shift:
        raise UsageError(f"--augment_shift needs images, and {settings.env} gives vectors")
    if not env_id.rom and (flags.get("sticky") or flags.get("frame_skip") not in (None, 1)):
        raise UsageError(f"--sticky and --frame_skip are for Atari games, not {settings.env}")
    return settings, env_spec(pick(EnvSettings, settings))


def _starts_from_tiny_weights(flags: dict[str, Any]) -> bool:
    """Those fit no layer of the default recipe, so a command that names no other one means that."""
    if not flags.get("init_from") or flags.keys() & {"preset", "network", "layers"}:
        return False
    source, _ = warm_start.read_source(Settings(init_from=flags["init_from"]))
    return bool(source.network == PRESETS["tiny"]["network"])
