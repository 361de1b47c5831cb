"""What every game offers, whatever runs it."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from agent.action_layout import ActionLayout
from agent.states import Layout
from settings import Frames, Game, RunError, Settings

if TYPE_CHECKING:
    from agent.envs.actions import Actions
    from agent.envs.observations import Observer
    from agent.envs.tables import Tables

FIRST_EVALUATION_COPY = 2**20  # Copies of an env are numbered, and those below it train.


@dataclass(frozen=True)
class EnvSettings(Frames, Game):
    """All that an env depends on."""

    env: str = Settings.env
    info_keys: str = Settings.info_keys
    seed: int = Settings.seed  # Of the global generators, while an env is being made.
    num_envs: int = 0  # The run's, or 0 until that is settled.

    @property
    def info_names(self) -> list[str]:
        return self.info_keys.replace(",", " ").split()


@dataclass(frozen=True)
class EnvSpec:
    layout: Layout
    action_names: tuple[str, ...]
    steps_per_second: float
    # The translations to and from the env's own spaces, and outside Atari, how it was made.
    observer: "Observer | None" = field(default=None, compare=False)
    actions: "Actions | None" = field(default=None, compare=False)
    made_with: dict[str, str] = field(default_factory=dict, compare=False)
    # The user's, however they were applied. With any, the shaped return can differ from the score.
    wrappers: tuple[str, ...] = field(default=(), compare=False)
    is_vector_env: bool = field(default=False, compare=False)  # It holds all of a run's envs.

    @property
    def is_image(self) -> bool:
        return self.layout.kind == "picture"

    @property
    def num_actions(self) -> int:
        return len(self.action_names)

    @property
    def action_layout(self) -> ActionLayout:
        return self.actions.layout if self.actions else ActionLayout.numbered(self.num_actions)

    def state_shape(self, frame_stack: int) -> tuple[int, ...]:
        """Of the picture, grid or vector, without any part beside it."""
        return self.layout.frames.stacked(frame_stack).shape

    def own_action(self, action: Any) -> Any:
        return self.actions.value(action) if self.actions else int(action)


class Step(NamedTuple):
    frame: np.ndarray
    reward: float  # As the user's wrappers have shaped it, unclipped.
    own_reward: float  # Before those wrappers. A score is the sum of these.
    terminated: bool
    truncated: bool
    life_lost: bool = False
    info: Any = np.nan  # At a game's end, the values of --info_keys; NaN for those it lacks.
    ended_by_wrapper: bool = False  # The env itself would have gone on.


class CannotRestore(Exception):
    """A game cannot be put back mid-play; the message says why."""


class EnvChanged(CannotRestore):
    """The env's code or starting state has been edited since the save."""


class EnvFault(RunError):
    """The user's env has raised an error, or broken Gymnasium's rules."""


def named_info(names: list[str], values: Any) -> dict[str, float]:
    listed = values.tolist() if isinstance(values, np.ndarray) else [values] * len(names)
    return {name: x for name, x in zip(names, listed, strict=True) if math.isfinite(x)}


class Env(Protocol):
    spec: EnvSpec

    def seed(self, seed: np.random.SeedSequence) -> None:
        """Makes all that follows depend on `seed` alone."""

    def reset(self) -> np.ndarray: ...

    def step(self, action: Any) -> Step: ...

    def screen(self) -> np.ndarray | None:
        """The RGB picture that a person would see, if there is one."""

    def observation(self) -> tuple[Any, dict[str, Any]]:
        """The latest one before any preprocessing, and what learning needs of its info."""

    def get_state(self, tables: "Tables | None" = None) -> dict[str, Any]:
        """With `tables`, large values go there, and the state holds only their digests."""

    def set_state(self, state: dict[str, Any], tables: "Tables | None" = None) -> None: ...

    def close(self) -> None: ...


def push_frame(state: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The stack without its oldest frame and with `frame` as its newest."""
    if state.shape == frame.shape:
        return frame.astype(state.dtype)
    # Shifting the flat array by one frame's depth moves every pixel's history at memcpy speed.
    depth = frame.shape[-1]
    pushed = np.empty_like(state)
    pushed.reshape(-1)[:-depth] = state.reshape(-1)[depth:]
    pushed[..., -depth:] = frame
    return pushed


def first_state(frame: np.ndarray, frame_stack: int) -> np.ndarray:
    return np.concatenate([frame] * frame_stack, axis=-1)
