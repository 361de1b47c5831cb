"""Any Gymnasium environment."""

import contextlib
import copy
import functools
import inspect
import itertools
import math
import os
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np

from agent import seeds
from agent.envs import copies, extras, making, snapshot, watchdog
from agent.envs.actions import Actions
from agent.envs.base import FIRST_EVALUATION_COPY, EnvFault, EnvSettings, EnvSpec, Step
from agent.envs.ids import EnvId
from agent.envs.native import FirstOfVector
from agent.envs.observations import Observer
from agent.envs.own_reward import RewardMeter, as_number, layers
from agent.envs.spaces_only import SpacesOnly
from agent.envs.tables import Tables
from agent.user_code.faults import explain, place_of
from agent.user_code.generators import GlobalGenerators
from settings import NO_ENV, RunError, UsageError
from utils.cli import console

_OLD_API = (
    "it has Gym's old API: reset must take seed and options and return (observation, info), and "
    "step must return (observation, reward, terminated, truncated, info); change it, or wrap it in "
    "shimmy.GymV21CompatibilityV0"
)
_STEPS_TO_SEE_A_PICTURE = 20
_FOR_DRAWING = np.random.SeedSequence(0)
_FAILED_CHECKS = ValueError, TypeError, IndexError  # Ours, of what an env has returned.

# Gymnasium draws with pygame, which would greet, look for a sound card and take over signals.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


class GenericEnv:
    def __init__(self, env_id: EnvId, settings: EnvSettings, draws: bool, copy: int = 0) -> None:
        self._name = name = env_id.canonical
        extras.take_mujocos_warnings(name)
        self._max_steps, self._info_names = settings.max_frames, settings.info_names
        self._copy, self._steps, self._method = copy, 0, "__init__"
        self._next_seed: int | None = None
        self._waiting = watchdog.Waiting(self._describe_call, watchdog.STEP_SECONDS)
        self._generators: GlobalGenerators | None = None
        generators = GlobalGenerators(seeds.stream(settings.seed, seeds.Stream.MAKING_ENVS, copy))
        how = name, settings.env_kwargs, settings.wrappers, draws, settings.num_envs or 1

        def make() -> gym.Env[Any, Any]:
            return SpacesOnly(settings.spaces) if name == NO_ENV else making.make(*how)

        with contextlib.ExitStack() as cleanup:
            try:
                with watchdog.Waiting(self._describe_call, watchdog.OPENING_SECONDS), generators:
                    self.gym_env = env = copies.take(settings, make)
                cleanup.callback(_release, settings, env)
                self._spaces = env.action_space, env.observation_space
            except (UsageError, EnvFault):
                raise
            except (Exception, SystemExit) as error:
                raise UsageError(
                    f"--env: cannot make {name}: {extras.why_not_made(error)}"
                ) from error
            self._made_with = making.made_with(env, name)
            self.spec = self.spec_under(settings)
            assert self.spec.actions and self.spec.observer
            self._actions, self._observe = self.spec.actions, self.spec.observer
            self._meter = RewardMeter(env) if self.spec.wrappers else None
            if self._meter:
                cleanup.callback(self._meter.remove)
            # It also runs if the env is dropped, or is still open when Python exits.
            self._close = weakref.finalize(self, cleanup.pop_all().close)

        # Gymnasium's own envs take any seed, and draw from no generator but their own.
        is_gymnasiums = all(type(x).__module__.startswith("gymnasium.") for x in layers(env))
        self._generators = None if is_gymnasiums else generators
        self._seed_limit = 2**31 if settings.int32_seeds and not is_gymnasiums else 2**32
        self._has_masks = bool(self.spec.layout.mask)

    def spec_under(self, settings: EnvSettings) -> EnvSpec:
        """With other preprocessing or actions, too. It works once the env is closed."""
        env = self.gym_env
        actions = Actions(self._spaces[0], self._name, settings.actions, settings.combine_actions)
        mask_size = actions.layout.num_logits * settings.action_masks
        observer = Observer(self._spaces[1], settings, mask_size)
        return EnvSpec(
            observer.layout,
            _action_names(env, actions),
            env.metadata.get("render_fps") or 15,
            observer,
            actions,
            self._made_with,
            making.wrapper_names(env, settings.wrappers),
            isinstance(env, FirstOfVector),
        )

    def seed(self, seed: np.random.SeedSequence) -> None:
        self._next_seed = int(seed.generate_state(1)[0]) % self._seed_limit
        if self._generators:
            self._generators = GlobalGenerators(seed)
            # An env may sample its own spaces.
            spaces = [x for x in vars(self.gym_env.unwrapped).values() if isinstance(x, gym.Space)]
            for offset, space in enumerate(spaces, 1):
                space.seed((self._next_seed + offset) % 2**31)

    def reset(self) -> np.ndarray:
        self._steps = 0
        if self._meter:
            self._meter.take()
        with self.blaming("reset"):
            observation, info = self._reset()
            return self.frame(observation, info, over=False)

    def step(self, action: Any) -> Step:
        self._steps += 1
        self._method = "step"
        try:  # As `blaming` does, which would take as long as all of the rest.
            result = self.call(self.gym_env.step, self.own_action(action))
            if not isinstance(result, (tuple, list)) or len(result) != 5:
                raise ValueError(_OLD_API)
            observation, reward, terminated, truncated, info = result
            if not math.isfinite(reward := reward if type(reward) is float else as_number(reward)):
                raise ValueError(f"it gave a reward of {result[1]}")
            own_reward = self._meter.take() if self._meter else reward
            if not math.isfinite(own_reward):  # Such as a vector, which a wrapper makes a number.
                own_reward = reward
            if not (terminated or truncated or self._steps >= self._max_steps):
                return Step(self.frame(observation, info, False), reward, own_reward, False, False)
            early = (terminated or truncated) and self._meter and not self._meter.episode_is_over
            return Step(
                self.frame(observation, info, over=True), reward, own_reward, bool(terminated),
                not terminated, info=self.numbers(info), ended_by_wrapper=bool(early),
            )  # fmt: skip
        except (_Raised, *_FAILED_CHECKS) as error:
            self._blame(error)

    def own_action(self, action: Any) -> Any:
        """As the env's `step` takes it, and the env's to change."""
        return self._actions.value(action)

    def has_masks(self) -> bool:
        with self.blaming("reset"):
            return self._mask(*self._reset()) is not None

    def wander(self) -> Iterator[Any]:
        """The env's own observations under random legal actions, to learn what it is like."""
        space = copy.deepcopy(self._spaces[0])
        space.seed(0)
        while True:
            with self.blaming("reset"):
                (observation, info), over = self._reset(), False
            while not over:
                yield observation
                with self.blaming("a step"):
                    action = space.sample()
                    if (mask := self._mask(observation, info)) is not None:
                        legal = self._actions.legal(mask)
                        action = self.own_action(
                            self._actions.layout.random(space.np_random, legal)
                        )
                    observation, _, *ends, info = self.call(self.gym_env.step, action)
                    over = any(ends)

    def check_pictures(self) -> None:
        """Raises an EnvFault if the first picture with anything in it is on the wrong scale."""
        if self.spec.is_image:
            for observation in itertools.islice(self.wander(), _STEPS_TO_SEE_A_PICTURE):
                with self.blaming("reset"):
                    if self._observe.check_scale(observation):
                        break

    def screen(self) -> np.ndarray | None:
        if self.gym_env.render_mode == "rgb_array":
            return self._render()
        if (picture := self._observe.picture) is None or picture.shape[2] == 3:
            return picture
        return np.repeat(picture.max(axis=2, keepdims=True), 3, axis=2)

    def observation(self) -> tuple[Any, dict[str, Any]]:
        observation, info = self._shown
        mask = self._mask(observation, info) if self._has_masks else None
        return observation, {} if mask is None else {"action_mask": self._actions.flat_mask(mask)}

    def get_state(self, tables: Tables | None = None) -> dict[str, Any]:
        return {
            "steps": self._steps,
            "layers": snapshot.capture(self.gym_env, tables),
            # From steps that a wrapper took in its reset, which count with the agent's first.
            "own_reward": self._meter.total if self._meter else 0.0,
            "generators": self._generators and self._generators.get_state(),
        }

    def set_state(self, state: dict[str, Any], tables: Tables | None = None) -> None:
        snapshot.restore(self.gym_env, state["layers"], tables or Tables())
        self._steps = state["steps"]
        if self._meter:
            self._meter.total = state["own_reward"]
        if self._generators and state["generators"]:
            self._generators.set_state(state["generators"])

    def close(self) -> None:
        self._method = "close"
        with self._waiting:
            self._close()

    def call(self, method: Callable[..., Any], *args: Any) -> Any:
        """Runs the env's code: watched, and with its own global generators."""
        try:
            with self._waiting:
                if not self._generators:
                    return method(*args)
                with self._generators:
                    return method(*args)
        except EnvFault:
            raise
        except (Exception, SystemExit) as error:
            if "values to unpack (expected 5, got 4)" in str(error):  # As a wrapper finds it.
                raise ValueError(_OLD_API) from None
            raise _Raised(error) from None

    @contextlib.contextmanager
    def blaming(self, method: str) -> Iterator[None]:
        """Turns an error of the env's, or a failed check, into one line that names the env."""
        self._method = method
        try:
            yield
        except (_Raised, *_FAILED_CHECKS) as error:
            self._blame(error)

    def take_seed(self) -> int | None:
        """For the next reset. Only the first after `seed` gets one."""
        seed, self._next_seed = self._next_seed, None
        return seed

    def frame(self, observation: Any, info: Any, over: bool) -> np.ndarray:
        self._shown = observation, info
        if not self._has_masks or (mask := self._mask(observation, info)) is None:
            return self._observe(observation)
        legal = self._actions.legal(mask)
        if not (any_legal := legal.any()) and not over:
            raise ValueError("its action mask allows no action, but the episode is not over")
        return self._observe(observation, legal if any_legal else None)

    def numbers(self, info: Any) -> np.ndarray:
        """The values of --info_keys."""
        reported = info if isinstance(info, Mapping) else {}
        values = [np.asarray(reported.get(name)) for name in self._info_names]
        return np.array(
            [x.item() if x.size == 1 and x.dtype.kind in "biuf" else np.nan for x in values], float
        )

    def _render(self) -> np.ndarray | None:
        self._method = "render"
        try:
            # Whatever it draws at random must not change the episode.
            with warnings.catch_warnings(), GlobalGenerators(_FOR_DRAWING), self._waiting:
                warnings.simplefilter("ignore")
                with extras.tracking_camera(self.gym_env):
                    picture: Any = self.gym_env.render()
        except EnvFault:
            raise
        except (Exception, SystemExit) as error:
            raise RunError(
                f"{self._name} cannot be drawn: {extras.why_not_drawn(error)}"
            ) from error
        if picture is None:
            return None
        if np.shape(picture)[2:] not in ((3,), (4,)):
            raise RunError(
                f"{self._name} rendered an array of shape {np.shape(picture)}, not an RGB picture"
            )
        picture = np.asarray(picture)[..., :3]
        if picture.dtype.kind in "fb":
            picture = np.nan_to_num(picture.astype(np.float32))
            picture = np.rint(picture * (255 if picture.max() < 2 else 1)).clip(0, 255)
        return np.array(picture, np.uint8, order="C")

    def _reset(self) -> tuple[Any, Any]:
        if not _takes_seed(type(self.gym_env.unwrapped).reset):
            raise ValueError(_OLD_API)
        result = self.call(functools.partial(self.gym_env.reset, seed=self.take_seed()))
        if not isinstance(result, tuple | list) or len(result) != 2 or not _is_info(result[1]):
            raise ValueError(_OLD_API)
        return result[0], result[1]

    def _mask(self, observation: Any, info: Any) -> Any:
        mask = mask_in(info, observation)
        if mask is None and self.gym_env.has_wrapper_attr("action_masks"):
            return self.call(self.gym_env.get_wrapper_attr("action_masks"))
        return mask

    def _blame(self, error: Exception) -> NoReturn:
        failed = f"{self._name} failed in {self._when()}"
        if isinstance(error, _Raised):
            raise EnvFault(f"{failed}: {explain(error.args[0])}") from error.args[0]
        method = getattr(type(self.gym_env.unwrapped), self._method, None)
        place = "" if self.spec.is_vector_env or not method else place_of(method)
        raise EnvFault(f"{failed}: {error}{place}") from None

    def _when(self) -> str:
        return f"step {self._steps:,} of an episode" if self._method == "step" else self._method

    def _describe_call(self) -> str:
        who = f"env {self._copy}" if self._copy < FIRST_EVALUATION_COPY else "an evaluation's env"
        return f"{who} of {self._name}, in {self._when()},"


class _Raised(Exception):
    """Holds an error from inside the env."""


def mask_in(*holders: Any) -> Any:
    """The first "action_mask" among an info and an observation, if they are dicts."""
    masks = (holder.get("action_mask") for holder in holders if isinstance(holder, Mapping))
    return next((mask for mask in masks if mask is not None), None)


def _release(settings: EnvSettings, env: gym.Env[Any, Any]) -> None:
    try:
        copies.release(settings, env)
    except (Exception, SystemExit) as error:  # It must not hide a result, or an earlier error.
        console.warn(f"{settings.env} failed to close: {explain(error)}")


@functools.lru_cache(maxsize=16)
def _takes_seed(reset: Callable[..., Any]) -> bool:
    try:
        inspect.signature(reset).bind_partial(seed=None)
    except TypeError:
        return False
    return True


def _is_info(value: Any) -> bool:
    return value is None or isinstance(value, Mapping)


def _action_names(env: gym.Env[Any, Any], actions: Actions) -> tuple[str, ...]:
    meanings: list[Any] = getattr(env.unwrapped, "get_action_meanings", list)()
    if meanings and len(meanings) == actions.count:
        return tuple(str(meanings[number]) for number in actions.offered)
    return actions.names()
