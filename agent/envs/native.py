"""A Gymnasium `VectorEnv`, such as `make_vec`'s or EnvPool's, as one env: its first.

That is how it is examined, scored and filmed. native_group.py trains on all of its envs.
"""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple
from unittest import mock

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

_FINAL_OBSERVATION = "final_obs", "final_observation"


class Batch(NamedTuple):
    observations: Any
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    infos: Any
    own_rewards: np.ndarray  # Before the vector env's wrappers.

    def shown(self, index: int) -> tuple[Any, Any]:
        """One env's observation and info, which may already be of its next episode."""
        return row(self.observations, index), info_row(self.infos, index)

    def final(self, index: int) -> tuple[Any, Any] | None:
        """The last ones of an episode, if the env has reset itself within this step."""
        for key in _FINAL_OBSERVATION:
            if key in self.infos and self.infos[key][index] is not None:
                infos = self.infos.get("final_info", {})
                is_batch = isinstance(infos, Mapping)
                return self.infos[key][index], info_row(infos, index) if is_batch else infos[index]
        return None


class FirstOfVector(gym.Env[Any, Any]):
    """All of the envs get the first one's action, and all are reset with it."""

    def __init__(self, vector: Any) -> None:
        self.vector, self.count, inner = vector, int(vector.num_envs), vector.unwrapped
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self.metadata, self.render_mode = dict(vector.metadata), vector.render_mode
        has_members = isinstance(inner, SyncVectorEnv | AsyncVectorEnv)
        spec: Any = inner.spec or (inner.get_attr("spec")[0] if has_members else None)
        self.spec = spec if isinstance(spec, gym.envs.registration.EnvSpec) else None
        # What it is a vector of, as far as that can be seen from here.
        self.member = inner.envs[0] if isinstance(inner, SyncVectorEnv) else inner
        declared = self.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.mode = AutoresetMode(getattr(inner, "autoreset_mode", declared))
        # Any other may ignore `reset_mask`, as CartPole's does, and reset all of its envs.
        takes_masks = isinstance(vector, SyncVectorEnv | AsyncVectorEnv) or _is_envpool(vector)
        self.resets_singly = takes_masks or self.count == 1 or self.mode == AutoresetMode.DISABLED

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        return self.reset_all(seed)[0]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        batch = self.step_all([action] * self.count)
        observation, info = batch.final(0) or batch.shown(0)
        others = batch.terminated | batch.truncated
        if self.mode == AutoresetMode.DISABLED and others.any() and not others[0]:
            self.reset_some(others)
        return observation, batch.own_rewards[0], batch.terminated[0], batch.truncated[0], info

    def render(self) -> Any:
        pictures = self.vector.render()
        return None if pictures is None else pictures[0]

    def close(self) -> None:
        self.vector.close()

    def reset_all(self, seed: int | None) -> list[tuple[Any, Any]]:
        """Each env's observation and info."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "EnvPool seeds")
            # Env i gets seed + i, which must fit an int32 too.
            observations, infos = self.vector.reset(seed=seed and seed % (2**31 - self.count))
        return [(row(observations, i), info_row(infos, i)) for i in range(self.count)]

    def reset_some(self, mask: np.ndarray) -> list[tuple[Any, Any]]:
        if mask.all():
            return self.reset_all(None)
        observations, infos = self.vector.reset(options={"reset_mask": mask.copy()})
        # EnvPool returns only the envs that it has reset.
        rows = range(mask.sum()) if _is_envpool(self.vector) else np.flatnonzero(mask).tolist()
        return [(row(observations, i), info_row(infos, i)) for i in rows]

    def step_all(self, actions: list[Any]) -> Batch:
        space, inner = self.action_space, self.vector.unwrapped
        empty: Any = create_empty_array(space, self.count)
        joined = concatenate(space, actions, empty)
        if inner is self.vector:
            observations, rewards, *ends, infos = inner.step(joined)
            own = rewards
        else:
            own, step = np.zeros(self.count), inner.step

            def metered(actions: Any) -> Any:
                result = step(actions)
                own[:] += result[1]
                return result

            with mock.patch.object(inner, "step", metered):
                observations, rewards, *ends, infos = self.vector.step(joined)
        terminated, truncated = (np.array(x, bool).reshape(self.count) for x in ends)
        rewards, own = (np.array(x, float).reshape(self.count) for x in (rewards, own))
        return Batch(observations, rewards, terminated, truncated, infos, own)


def row(batch: Any, index: int) -> Any:
    """One env's part of a batch of observations."""
    if isinstance(batch, Mapping):
        return {key: row(part, index) for key, part in batch.items()}
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return tuple(row(part, index) for part in batch)
    return batch[index]


def info_row(infos: Any, index: int) -> dict[str, Any]:
    """Under `_key`, a vector env says which of its envs have given `key`."""
    if not isinstance(infos, Mapping):
        return dict(infos[index])
    return {
        key: values[index]
        for key, values in infos.items()
        if isinstance(values, np.ndarray) and values.ndim and len(values) > index
        if f"_{key}" not in infos or infos[f"_{key}"][index]
    }


def _is_envpool(vector: Any) -> bool:
    return hasattr(type(vector), "all_env_ids")
