"""Makes the game that a run's settings name."""

import functools

from agent.envs import ids
from agent.envs.atari import AtariEnv
from agent.envs.base import Env, EnvSpec
from agent.envs.generic import GenericEnv
from settings import SPECS, Frames, Game, Settings

# All that an Atari game's spec can depend on.
SPEC_NAMES = ("env", *(name for name, spec in SPECS.items() if spec.group in (Game, Frames)))


def make_env(settings: Settings) -> Env:
    env_id = ids.parse(settings.env)
    return AtariEnv(env_id, settings) if env_id.rom else GenericEnv(env_id, settings)


def env_spec(settings: Settings) -> EnvSpec:
    if not ids.rom_of(settings.env):
        return _spec(settings)
    # Loading a ROM is slow, and planning a sweep asks the same thing thousands of times.
    return _remembered_spec(Settings(**{name: getattr(settings, name) for name in SPEC_NAMES}))


def _spec(settings: Settings) -> EnvSpec:
    env = make_env(settings)
    env.close()
    return env.spec


_remembered_spec = functools.cache(_spec)
