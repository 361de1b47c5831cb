"""Makes the game that a run's settings name."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Iterator

from agent.envs import copies, ids
from agent.envs.atari import AtariEnv
from agent.envs.base import FIRST_EVALUATION_COPY, Env, EnvFault, EnvSettings, EnvSpec
from agent.envs.generic import GenericEnv
from settings import NO_ENV, UsageError


def make_env(settings: EnvSettings, draws: bool = True, copy: int = 0) -> Env:
    """An env that may be asked to draw can be several times slower, as LunarLander is.

    Copies with different numbers draw different random numbers while they are made."""
    env_id = ids.parse(settings.env)
    if env_id.rom:
        return AtariEnv(env_id, settings, draws)
    return GenericEnv(env_id, settings, draws, copy)


def make_envs(settings: EnvSettings, count: int, draws: bool) -> list[Env]:
    """For playing side by side: `count` envs, or only one if no more can be open."""
    check_playable(settings)
    envs: list[Env] = []
    try:
        for index in range(count):
            envs.append(make_env(settings, draws, FIRST_EVALUATION_COPY + index))
            if copies.is_one_copy(settings) or envs[0].spec.is_vector_env:
                break
    except BaseException:
        close_all(envs)
        raise
    return envs


def check_playable(settings: EnvSettings) -> None:
    if settings.env == NO_ENV:
        raise UsageError("this run has a dataset but no env; give --eval_env to play it on one")


def close_all(envs: Iterable[Env]) -> None:
    """Each of them, even if another's close is interrupted."""
    with contextlib.ExitStack() as stack:
        for env in envs:
            stack.callback(env.close)


def env_spec(settings: EnvSettings) -> EnvSpec:
    # Loading a ROM is slow, and planning a sweep asks the same thing thousands of times.
    if ids.rom_of(settings.env):
        return _remembered_spec(dataclasses.replace(settings, seed=0, num_envs=0))
    return _spec(settings)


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
