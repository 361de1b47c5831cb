"""Any Gymnasium environment with discrete actions."""

import contextlib
import copy
import inspect
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from agent.envs import making, snapshot
from agent.envs.actions import Actions
from agent.envs.base import EnvFault, EnvSettings, EnvSpec, Step
from agent.envs.ids import EnvId
from agent.envs.observations import Observer
from agent.envs.own_reward import RewardMeter, as_number
from agent.envs.tables import Tables
from agent.user_code.faults import explain, place_of
from settings import RunError, UsageError

_OLD_API = (
    "it has Gym's old API: reset must take seed and options and return (observation, info), and "
    "step must return (observation, reward, terminated, truncated, info); change it, or wrap it in "
    "shimmy.GymV21CompatibilityV0"
)

# Gymnasium draws with pygame, which would greet, look for a sound card and take over signals.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


class GenericEnv:
    def __init__(self, env_id: EnvId, settings: EnvSettings, draws: bool) -> None:
        self._name = name = env_id.canonical
        try:
            self.gym_env = env = making.make(name, settings.env_kwargs, settings.wrappers, draws)
            spaces = env.action_space, env.observation_space
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"--env: cannot make {name}: {explain(error)}") from error
        self._max_steps, self._info_names = settings.max_frames, settings.info_names
        self._steps = 0
        self._next_seed: int | None = None

        self._spaces, self._made_with = spaces, making.made_with(env, name)
        self.spec = self.spec_under(settings)
        assert self.spec.actions and self.spec.observer
        self._actions, self._observe = self.spec.actions, self.spec.observer
        self._meter = RewardMeter(env) if self.spec.wrappers else None

    def spec_under(self, settings: EnvSettings) -> EnvSpec:
        """With other preprocessing or actions, too. It works once the env is closed."""
        env, actions = self.gym_env, Actions(self._spaces[0], self._name, settings.actions)
        observer = Observer(self._spaces[1], settings, len(actions.values) * settings.action_masks)
        return EnvSpec(
            observer.layout,
            _action_names(env, actions),
            env.metadata.get("render_fps") or 15,
            observer,
            actions,
            self._made_with,
            making.wrapper_names(env, settings.wrappers),
        )

    def seed(self, seed: np.random.SeedSequence) -> None:
        self._next_seed = int(seed.generate_state(1)[0])

    def reset(self) -> np.ndarray:
        self._steps = 0
        if self._meter:
            self._meter.take()
        with self._blaming("reset"):
            observation, info = self._reset()
            return self._frame(observation, info, over=False)

    def has_masks(self) -> bool:
        with self._blaming("reset"):
            return self._mask(*self._reset()) is not None

    def step(self, action: int) -> Step:
        self._steps += 1
        with self._blaming("step"):
            result = _call(self.gym_env.step, copy.copy(self._actions.values[action]))
            if not isinstance(result, tuple | list) or len(result) != 5:
                raise ValueError(_OLD_API)
            observation, reward, terminated, truncated, info = result
            if not math.isfinite(reward := as_number(reward)):
                raise ValueError(f"it gave a reward of {result[1]}")
            own_reward = self._meter.take() if self._meter else reward
            if not math.isfinite(own_reward):  # Such as a vector, which a wrapper makes a number.
                own_reward = reward
            early = (terminated or truncated) and self._meter and not self._meter.episode_is_over
            truncated = (truncated or self._steps >= self._max_steps) and not terminated
            frame = self._frame(observation, info, over=terminated or truncated)
            step = Step(frame, reward, own_reward, bool(terminated), bool(truncated))
            if terminated or truncated:
                return step._replace(info=self._numbers(info), ended_by_wrapper=bool(early))
            return step

    def screen(self) -> np.ndarray | None:
        if self.gym_env.render_mode == "rgb_array":
            return self._render()
        if (picture := self._observe.picture) is None or picture.shape[2] == 3:
            return picture
        return np.repeat(picture.max(axis=2, keepdims=True), 3, axis=2)

    def get_state(self, tables: Tables | None = None) -> dict[str, Any]:
        return {
            "steps": self._steps,
            "layers": snapshot.capture(self.gym_env, tables),
            # From steps that a wrapper took in its reset, which count with the agent's first.
            "own_reward": self._meter.total if self._meter else 0.0,
        }

    def set_state(self, state: dict[str, Any], tables: Tables | None = None) -> None:
        snapshot.restore(self.gym_env, state["layers"], tables or Tables())
        self._steps = state["steps"]
        if self._meter:
            self._meter.total = state["own_reward"]

    def close(self) -> None:
        if self._meter:
            self._meter.remove()
        self.gym_env.close()

    def _render(self) -> np.ndarray | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                picture: Any = self.gym_env.render()
        except Exception as error:
            raise RunError(f"{self._name} cannot be drawn: {explain(error)}") from error
        if picture is not None and np.shape(picture)[2:] not in ((3,), (4,)):
            raise RunError(f"{self._name} drew a shape of {np.shape(picture)}, not an RGB picture")
        return None if picture is None else np.asarray(picture, np.uint8)[..., :3].copy()

    def _reset(self) -> tuple[Any, Any]:
        seed, self._next_seed = self._next_seed, None
        try:
            inspect.signature(type(self.gym_env.unwrapped).reset).bind_partial(seed=seed)
        except TypeError:
            raise ValueError(_OLD_API) from None
        result = _call(self.gym_env.reset, seed=seed)
        if not isinstance(result, tuple | list) or len(result) != 2 or not _is_info(result[1]):
            raise ValueError(_OLD_API)
        return result[0], result[1]

    def _frame(self, observation: Any, info: Any, over: bool) -> np.ndarray:
        if not self.spec.layout.mask or (mask := self._mask(observation, info)) is None:
            return self._observe(observation)
        legal = self._actions.legal(mask)
        if not legal.any() and not over:
            raise ValueError("its action mask allows no action, but the game is not over")
        return self._observe(observation, legal if legal.any() else None)

    def _mask(self, observation: Any, info: Any) -> Any:
        mask = mask_in(info, observation)
        if mask is None and self.gym_env.has_wrapper_attr("action_masks"):
            return _call(self.gym_env.get_wrapper_attr("action_masks"))
        return mask

    def _numbers(self, info: Any) -> np.ndarray:
        reported = info if isinstance(info, Mapping) else {}
        values = [np.asarray(reported.get(name)) for name in self._info_names]
        return np.array(
            [x.item() if x.size == 1 and x.dtype.kind in "biuf" else np.nan for x in values], float
        )

    @contextlib.contextmanager
    def _blaming(self, method: str) -> Iterator[None]:
        try:
            yield
        except _Raised as raised:
            raise self._fault(method, explain(raised.args[0])) from raised.args[0]
        except (ValueError, TypeError, IndexError) as error:  # Our checks of what it returned.
            place = place_of(getattr(type(self.gym_env.unwrapped), method))
            raise self._fault(method, f"{error}{place}") from None

    def _fault(self, method: str, cause: str) -> EnvFault:
        when = f"step {self._steps:,} of a game" if method == "step" else "reset"
        return EnvFault(f"{self._name} failed in {when}: {cause}")


class _Raised(Exception):
    """Holds an error from inside the env."""


def mask_in(*holders: Any) -> Any:
    """The first "action_mask" among an info and an observation, if they are dicts."""
    masks = (holder.get("action_mask") for holder in holders if isinstance(holder, Mapping))
    return next((mask for mask in masks if mask is not None), None)


def _call(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return method(*args, **kwargs)
    except Exception as error:
        if "values to unpack (expected 5, got 4)" in str(error):  # As one of its wrappers finds it.
            raise ValueError(_OLD_API) from None
        raise _Raised(error) from None


def _is_info(value: Any) -> bool:
    return value is None or isinstance(value, Mapping)


def _action_names(env: gym.Env[Any, Any], actions: Actions) -> tuple[str, ...]:
    meanings: list[Any] = getattr(env.unwrapped, "get_action_meanings", list)()
    if len(meanings) == actions.count:
        return tuple(str(meanings[number]) for number in actions.offered)
    unnamed = actions.offered if isinstance(actions.space, gym.spaces.Discrete) else actions.values
    return tuple(map(str, unnamed))
