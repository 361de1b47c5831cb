"""A run's game, preprocessed as in training, behind Gymnasium's interface."""

import dataclasses
from typing import Any

import gymnasium as gym
import numpy as np

from agent.envs.base import EnvSettings, first_state, push_frame
from agent.envs.factory import make_env
from agent.states import FRAMES


class GymnasiumView(gym.Env[np.ndarray, Any]):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (as Gymnasium declares it)
    render_mode = "rgb_array"

    def __init__(self, settings: EnvSettings) -> None:
        self._env, self._frame_stack = (
            make_env(dataclasses.replace(settings, actions="")),
            settings.frame_stack,
        )
        self._env.seed(np.random.SeedSequence())
        spec = self._env.spec
        low, high = (0, 255) if spec.is_image else (-np.inf, np.inf)
        shape = spec.state_shape(settings.frame_stack)
        self.observation_space = gym.spaces.Box(
            low, high, shape, np.dtype(spec.layout.frames.dtype).type
        )
        self.action_space = (
            spec.actions.space if spec.actions else gym.spaces.Discrete(spec.num_actions)
        )
        self.metadata = self.metadata | {"render_fps": spec.steps_per_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._env.seed(np.random.SeedSequence(seed))
        self._state = first_state(self._env.reset(), self._frame_stack)
        return self._seen()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        actions = self._env.spec.actions
        step = self._env.step(actions.encode(action) if actions else int(action))
        self._state = push_frame(self._state, step.frame)
        state, info = self._seen()
        return state, step.reward, step.terminated, step.truncated, info

    def render(self) -> Any:
        return self._env.screen()

    def close(self) -> None:
        self._env.close()

    def _seen(self) -> tuple[np.ndarray, dict[str, Any]]:
        """The state, and an info that holds the action mask if there is one."""
        parts = {name: x[0] for name, x in self._env.spec.layout.split(self._state[None]).items()}
        return parts.pop(FRAMES), parts
