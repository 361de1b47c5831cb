"""Captures a Gymnasium environment mid-game without pickle, if its attributes are plain data."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from agent.envs.base import CannotRestore

# Constructor arguments, and the toy-text games' large constant transition table.
_CONSTANT = {"_saved_kwargs", "_cached_spec", "spec", "metadata", "_metadata"}
_GYMNASIUM_CONSTANT = {"P"}


def capture(env: gym.Env[Any, Any]) -> list[dict[str, Any]] | str:
    """The attributes of the env and each wrapper, or the reason why they cannot be kept."""
    layers = []
    for layer in _layers(env):
        values, generators = {}, {}
        owners: set[int] = set()
        for name, value in vars(layer).items():
            if isinstance(value, gym.Space):
                value = value._np_random
                if value is None:
                    continue
            if isinstance(value, np.random.Generator):
                generators[name] = value.bit_generator.state
            elif _is_constant(layer, name, value):
                continue
            elif _is_plain(value, owners):
                values[name] = copy.deepcopy(value)
            else:
                return f"{type(layer).__name__}.{name} is not plain data of its own"
        layers.append({"type": type(layer).__name__, "values": values, "generators": generators})
    return layers


def restore(env: gym.Env[Any, Any], saved: list[dict[str, Any]] | str) -> None:
    """`env` must have been reset once, so that its generators exist."""
    if isinstance(saved, str):
        raise CannotRestore(saved)
    layers = list(_layers(env))
    if [type(layer).__name__ for layer in layers] != [entry["type"] for entry in saved]:
        raise CannotRestore("the environment's wrappers have changed")
    for layer, entry in zip(layers, saved, strict=True):
        vars(layer).update(entry["values"])
        for name, state in entry["generators"].items():
            holder = vars(layer).get(name)
            generator = holder.np_random if isinstance(holder, gym.Space) else holder
            if not isinstance(generator, np.random.Generator):
                raise CannotRestore(f"{entry['type']}.{name} is no longer a generator")
            generator.bit_generator.state = state


def _layers(env: gym.Env[Any, Any]) -> Iterator[gym.Env[Any, Any]]:
    yield env
    if isinstance(env, gym.Wrapper):
        yield from _layers(env.env)


def _is_constant(layer: object, name: str, value: Any) -> bool:
    """Whether a new instance has an equally good one: code, or what it draws with."""
    if name in _CONSTANT or (isinstance(layer, gym.Wrapper) and name == "env"):
        return True
    if name in _GYMNASIUM_CONSTANT and type(layer).__module__.startswith("gymnasium."):
        return True
    sample = value[0] if isinstance(value, list) and value else value
    from_pygame = type(sample).__module__.startswith("pygame")
    return (
        isinstance(value, EnvSpec | type)
        or inspect.isfunction(value)
        or (from_pygame and type(sample).__name__ in ("Surface", "Clock", "Font"))
    )


def _is_plain(value: Any, owners: set[int]) -> bool:
    if isinstance(value, np.ndarray | list | dict):
        # Two names for one object, or views of one array, would come back as two objects.
        owner = value.base if isinstance(value, np.ndarray) and value.base is not None else value
        if id(owner) in owners:
            return False
        owners.add(id(owner))
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    if type(value) in (list, tuple):
        return all(_is_plain(item, owners) for item in value)
    if type(value) is dict:
        return all(_is_plain(item, owners) for pair in value.items() for item in pair)
    return value is None or type(value) in (bool, int, float, str)
