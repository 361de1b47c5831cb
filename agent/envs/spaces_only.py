"""--env=none: a run that learns from a dataset alone still has to know its spaces."""

import json
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from settings import UsageError

# The arguments that make each kind of space.
_ARGUMENTS: dict[Any, tuple[str, ...]] = {
    spaces.Box: ("low", "high", "shape", "dtype"),
    spaces.Discrete: ("n", "start"),
    spaces.MultiDiscrete: ("nvec", "start", "dtype"),
    spaces.MultiBinary: ("n",),
}


class SpacesOnly(gym.Env[Any, Any]):
    def __init__(self, described: str) -> None:
        try:
            self.observation_space, self.action_space = map(_from_json, json.loads(described))
        except (ValueError, TypeError, LookupError, AssertionError, RecursionError):
            raise UsageError(
                "--env=none needs a --dataset, from which it takes the observation and action "
                "spaces"
            ) from None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        observation = self.observation_space.sample()
        if isinstance(observation, dict) and "action_mask" in observation:
            observation["action_mask"] = np.ones_like(observation["action_mask"])
        return observation, {}

    def step(self, action: Any) -> NoReturn:
        raise NotImplementedError("there is no env to step")


def as_text(observation_space: gym.Space[Any], action_space: gym.Space[Any]) -> str:
    return json.dumps([_as_json(numeric_part(x)) for x in (observation_space, action_space)])


def numeric_part(space: Any) -> Any:
    """Without a Dict's other entries, such as text, which no network here reads."""
    if isinstance(space, spaces.Dict):
        kinds = (*_ARGUMENTS, spaces.Dict, spaces.Tuple)
        return spaces.Dict([(k, numeric_part(x)) for k, x in space.items() if isinstance(x, kinds)])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(numeric_part, space))
    if not isinstance(space, tuple(_ARGUMENTS)):
        raise UsageError(f"a dataset's observations and actions must be numbers, not {space}")
    return space


def _as_json(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"Dict": {key: _as_json(part) for key, part in space.items()}}
    if isinstance(space, spaces.Tuple):
        return {"Tuple": [_as_json(part) for part in space]}
    kind = next(kind for kind in _ARGUMENTS if isinstance(space, kind))
    values = {}
    for name in _ARGUMENTS[kind]:
        value = np.asarray(str(space.dtype) if name == "dtype" else getattr(space, name))
        is_uniform = name in ("low", "high") and (value == value.flat[0]).all()
        values[name] = (value.flat[0] if is_uniform else value).tolist()
    return {kind.__name__: values}


def _from_json(described: dict[str, Any]) -> gym.Space[Any]:
    ((name, values),) = described.items()
    if name == "Dict":
        return spaces.Dict([(key, _from_json(part)) for key, part in values.items()])
    if name == "Tuple":
        return spaces.Tuple(map(_from_json, values))
    if name == "Box":
        values |= {x: np.full(values["shape"], values[x], values["dtype"]) for x in ("low", "high")}
    made: gym.Space[Any] = {kind.__name__: kind for kind in _ARGUMENTS}[name](**values)
    return made
