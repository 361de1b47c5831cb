"""Any Gymnasium environment with discrete actions."""

import os
import sys
import warnings
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from agent.envs import snapshot
from agent.envs.base import EnvSettings, EnvSpec, Step
from agent.envs.ids import EnvId
from agent.envs.preprocessing import Preprocessor
from settings import RunError, UsageError

# Gymnasium draws with pygame, which would greet, look for a sound card and take over signals.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


class GenericEnv:
    def __init__(self, env_id: EnvId, settings: EnvSettings) -> None:
        self._name = env_id.canonical
        self._env = env = _make(env_id.canonical.split(":")[-1])
        self._max_steps = settings.max_frames
        self._steps = 0
        self._next_seed: int | None = None
        self._picture: np.ndarray | None = None

        if not isinstance(env.action_space, spaces.Discrete):
            raise UsageError(f"only discrete actions work; {self._name} has {env.action_space}")
        self._first_action = int(env.action_space.start)
        self._space = cast(Any, env.observation_space)
        self._preprocess = None
        if _is_image(self._space):
            self._preprocess = Preprocessor(settings, self._as_image(self._space.low).shape)
        elif not self._space.is_np_flattenable:
            raise UsageError(f"only vectors and images work; {self._name} observes {self._space}")
        self.spec = EnvSpec(
            self._preprocess.frame_shape if self._preprocess else (spaces.flatdim(self._space),),
            _action_names(env, int(env.action_space.n)),
            env.metadata.get("render_fps") or 15,
        )

    def seed(self, seed: np.random.SeedSequence) -> None:
        self._next_seed = int(seed.generate_state(1)[0])

    def reset(self) -> np.ndarray:
        observation, _ = self._env.reset(seed=self._next_seed)
        self._next_seed, self._steps = None, 0
        return self._frame(observation)

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, _ = self._env.step(self._first_action + action)
        self._steps += 1
        if not np.isfinite(float(reward)):
            raise RunError(f"{self._name} gave a reward of {reward}")
        truncated = (truncated or self._steps >= self._max_steps) and not terminated
        return Step(self._frame(observation), float(reward), bool(terminated), bool(truncated))

    def screen(self) -> np.ndarray | None:
        if self._env.render_mode == "rgb_array":
            return self._render()
        if self._picture is None:
            return None
        if self._picture.shape[2] == 3:
            return self._picture
        return np.repeat(self._picture.max(axis=2, keepdims=True), 3, axis=2)

    def get_state(self) -> dict[str, Any]:
        return {"steps": self._steps, "layers": snapshot.capture(self._env)}

    def set_state(self, state: dict[str, Any]) -> None:
        snapshot.restore(self._env, state["layers"])
        self._steps = state["steps"]

    def close(self) -> None:
        self._env.close()

    def _render(self) -> np.ndarray | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                picture: Any = self._env.render()
        except Exception as error:
            raise RunError(f"{self._name} cannot be drawn: {error!r}") from error
        if picture is not None and np.shape(picture)[2:] not in ((3,), (4,)):
            raise RunError(f"{self._name} drew a shape of {np.shape(picture)}, not an RGB picture")
        return None if picture is None else np.asarray(picture, np.uint8)[..., :3].copy()

    def _frame(self, observation: Any) -> np.ndarray:
        if not self._preprocess:
            return np.array(spaces.flatten(self._space, observation), np.float32)
        self._picture = self._as_image(observation)
        return self._preprocess(self._picture)

    def _as_image(self, observation: Any) -> np.ndarray:
        image = np.asarray(observation)
        low, high = float(self._space.low.min()), float(self._space.high.max())
        if (low, high) != (0, 255):
            image = np.rint((image - low) * (255 / (high - low))).clip(0, 255)
        if image.ndim == 3 and image.shape[0] <= 4 < image.shape[2]:
            image = np.moveaxis(image, 0, -1)
        return np.ascontiguousarray(np.atleast_3d(image), np.uint8)


def _make(name: str) -> gym.Env[Any, Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            env = gym.make(name, disable_env_checker=True)
            if "rgb_array" not in env.metadata.get("render_modes", ()):
                return env
            env.close()
            return gym.make(name, disable_env_checker=True, render_mode="rgb_array")
    except Exception as error:
        raise UsageError(f"--env: cannot make {name}: {error}") from error


def _is_image(space: Any) -> bool:
    if not isinstance(space, spaces.Box) or not space.is_bounded():
        return False
    if len(space.shape) == 2:  # A small table of numbers is a vector.
        return bool(space.dtype == np.uint8 or min(space.shape) >= 8)
    return len(space.shape) == 3


def _action_names(env: gym.Env[Any, Any], count: int) -> tuple[str, ...]:
    meanings: list[str] = getattr(env.unwrapped, "get_action_meanings", list)()
    return tuple(map(str, meanings if len(meanings) == count else range(count)))
