"""Measures an env's own reward, underneath whatever wrappers change it."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

_ADDED_BY_MAKE = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def layers(env: gym.Env[Any, Any]) -> Iterator[gym.Env[Any, Any]]:
    """Each wrapper from the outermost in, and then the env itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def users_wrappers(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    """Innermost first, without the checks and the registered time limit that `gym.make` adds."""
    wrappers = [x for x in layers(env) if type(x) not in _ADDED_BY_MAKE][-2::-1]
    if limit := _registered_limit(env):
        wrappers.remove(limit)
    return wrappers


def as_number(reward: Any) -> float:
    """NaN unless it is one number."""
    try:
        return float(np.asarray(reward, float).item())
    except (TypeError, ValueError):
        return np.nan


class RewardMeter:
    """Adds up what the innermost env pays, however often a wrapper steps it.

    It stands in for that env's `step` and `reset`. A wrapper would not do, as it would hide the
    env's attributes from the wrapper above, and miss the calls made through `unwrapped`.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.total = 0.0
        self._inner, self._limit = env.unwrapped, _registered_limit(env)
        self._step, self._reset = self._inner.step, self._inner.reset
        self._is_over = False
        vars(self._inner).update(step=self.step, reset=self.reset)

    @property
    def episode_is_over(self) -> bool:
        """By the env's own rules."""
        limit = self._limit
        return self._is_over or bool(limit and limit._elapsed_steps >= limit._max_episode_steps)

    def take(self) -> float:
        """The reward since the last call; NaN if the env's rewards are not single numbers."""
        total, self.total = self.total, 0.0
        return total

    def step(self, *args: Any, **kwargs: Any) -> Any:
        before = self.total  # A step that the env takes by itself, inside this one, is not added.
        result = self._step(*args, **kwargs)
        if isinstance(result, tuple | list) and len(result) >= 4:
            self.total = before + as_number(result[1])
            self._is_over = any(np.all(flag) for flag in result[2:-1])
        return result

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        before = self.total  # LunarLander's reset takes a step, which is no part of its return.
        result = self._reset(*args, **kwargs)
        self.total, self._is_over = before, False
        return result

    def remove(self) -> None:
        for name, method in (("step", self._step), ("reset", self._reset)):
            vars(self._inner).pop(name, None)
            if getattr(self._inner, name) != method:  # The instance had a method of its own.
                setattr(self._inner, name, method)


def _registered_limit(env: gym.Env[Any, Any]) -> Any:
    """The `TimeLimit` wrapper that the env's id comes with, if there is one."""
    spec = env.unwrapped.spec
    steps = getattr(gym.registry.get(spec.id), "max_episode_steps", None) if spec else None
    limits = [x for x in layers(env) if type(x) is gym.wrappers.TimeLimit]
    return next((x for x in reversed(limits) if x._max_episode_steps == steps), None)
