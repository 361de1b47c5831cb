"""Makes the game that a run's settings name."""

import contextlib
import functools
from collections.abc import Iterator

from agent.envs import ids
from agent.envs.atari import AtariEnv
from agent.envs.base import Env, EnvFault, EnvSettings, EnvSpec
from agent.envs.generic import GenericEnv
from settings import UsageError


def make_env(settings: EnvSettings, draws: bool = True) -> Env:
    """An env that may be asked to draw can be several times slower, as LunarLander is."""
    env_id = ids.parse(settings.env)
    return AtariEnv(env_id, settings) if env_id.rom else GenericEnv(env_id, settings, draws)


def env_spec(settings: EnvSettings) -> EnvSpec:
    # Loading a ROM is slow, and planning a sweep asks the same thing thousands of times.
    return _remembered_spec(settings) if ids.rom_of(settings.env) else _spec(settings)


def _spec(settings: EnvSettings) -> EnvSpec:
    with contextlib.closing(make_env(settings)) as env, as_usage_error():
        env.reset()  # So that an env which cannot even start is refused before a run is made.
        return env.spec


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except EnvFault as fault:
        raise UsageError(str(fault)) from fault


_remembered_spec = functools.cache(_spec)
