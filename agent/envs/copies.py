"""Envs of which there is only one copy: an object that a program hands us, or --num_envs=1."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from agent.envs import ids
from agent.envs.base import EnvSettings
from settings import UsageError

GymEnv = gym.Env[Any, Any]
_made: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
# Within `kept_open`, the env that is between turns, by how it was made.
_idle: dict[tuple[str, ...], GymEnv] | None = None


@dataclass(frozen=True)
class Given:
    """Stands in for the factory of an env that already exists. Its owner closes it."""

    env: Any

    def __call__(self, **kwargs: Any) -> Any:
        if kwargs:
            raise UsageError("env_kwargs cannot change an env that is already made")
        return self.env


def is_given(env_id: str) -> bool:
    return isinstance(ids.FACTORIES.get(env_id), Given)


def is_one_copy(settings: EnvSettings) -> bool:
    """Whether training and evaluation must take turns. Atari games can always be copied."""
    return is_given(settings.env) or (settings.num_envs == 1 and not ids.rom_of(settings.env))


def take(settings: EnvSettings, make: Callable[[], GymEnv]) -> GymEnv:
    """A new env, or the one that is between turns. Hand it to `release` afterwards."""
    if _idle and (env := _idle.pop(_recipe(settings), None)) is not None:
        return env
    _close_idle()
    env = make()
    inner = env.unwrapped
    # An env may hold the shared one as an attribute, without being a wrapper.
    held = [x for x in vars(inner).values() if isinstance(x, gym.Env | gym.vector.VectorEnv)]
    cores = [inner, *(x.unwrapped for x in held)]
    is_reused = any(id(core) in _made for core in cores)
    _made.update({id(core): core for core in cores})
    if is_reused and settings.num_envs > 1 and not is_one_copy(settings):
        raise UsageError(
            f"{settings.env} gives the same object each time, but the run needs "
            f"{settings.num_envs} separate envs; make a new one in each call, pass the object as "
            "env=, or give --num_envs=1"
        )
    return env


def release(settings: EnvSettings, env: GymEnv) -> None:
    if is_given(settings.env):
        return
    if _idle is None or _idle:
        env.close()
    else:
        _idle[_recipe(settings)] = env


@contextlib.contextmanager
def kept_open() -> Iterator[None]:
    """Meanwhile an env passes from turn to turn unclosed, as a simulator may be slow to start."""
    global _idle
    _idle = {}
    try:
        yield
    finally:
        try:
            _close_idle()
        finally:
            _idle = None


def _close_idle() -> None:
    if _idle:
        _idle.popitem()[1].close()


def _recipe(settings: EnvSettings) -> tuple[str, ...]:
    return settings.env, settings.env_kwargs, settings.wrappers
