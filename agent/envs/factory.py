"""Makes the game that a run's settings name."""

import functools

from agent.envs import ids
from agent.envs.atari import AtariEnv
from agent.envs.base import Env, EnvSettings, EnvSpec
from agent.envs.generic import GenericEnv


def make_env(settings: EnvSettings) -> Env:
    env_id = ids.parse(settings.env)
    return AtariEnv(env_id, settings) if env_id.rom else GenericEnv(env_id, settings)


def env_spec(settings: EnvSettings) -> EnvSpec:
    # Loading a ROM is slow, and planning a sweep asks the same thing thousands of times.
    return _remembered_spec(settings) if ids.rom_of(settings.env) else _spec(settings)


def _spec(settings: EnvSettings) -> EnvSpec:
    env = make_env(settings)
    env.close()
    return env.spec


_remembered_spec = functools.cache(_spec)
