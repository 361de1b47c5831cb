"""What every game offers, whatever runs it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from settings import Frames, Game, Settings


@dataclass(frozen=True)
class EnvSettings(Frames, Game):
    """All that an env depends on."""

    env: str = Settings.env


@dataclass(frozen=True)
class EnvSpec:
    frame_shape: tuple[int, ...]  # (height, width, channels) or (features,)
    action_names: tuple[str, ...]
    steps_per_second: float

    @property
    def is_image(self) -> bool:
        return len(self.frame_shape) == 3

    @property
    def frame_dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.is_image else np.float32)

    @property
    def num_actions(self) -> int:
        return len(self.action_names)

    def state_shape(self, frame_stack: int) -> tuple[int, ...]:
        return (*self.frame_shape[:-1], self.frame_shape[-1] * frame_stack)


class Step(NamedTuple):
    frame: np.ndarray
    reward: float  # The game's own, unclipped.
    terminated: bool
    truncated: bool
    life_lost: bool = False


class CannotRestore(Exception):
    """A game cannot be put back mid-play; the message says why."""


class Env(Protocol):
    spec: EnvSpec

    def seed(self, seed: np.random.SeedSequence) -> None:
        """Makes all that follows depend on `seed` alone."""

    def reset(self) -> np.ndarray: ...

    def step(self, action: int) -> Step: ...

    def screen(self) -> np.ndarray | None:
        """The RGB picture that a person would see, if there is one."""

    def get_state(self) -> dict[str, Any]: ...

    def set_state(self, state: dict[str, Any]) -> None: ...

    def close(self) -> None: ...


def push_frame(state: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The stack without its oldest frame and with `frame` as its newest."""
    # Shifting the flat array by one frame's depth moves every pixel's history at memcpy speed.
    depth = frame.shape[-1]
    pushed = np.empty_like(state)
    pushed.reshape(-1)[:-depth] = state.reshape(-1)[depth:]
    pushed[..., -depth:] = frame
    return pushed


def first_state(frame: np.ndarray, frame_stack: int) -> np.ndarray:
    return np.concatenate([frame] * frame_stack, axis=-1)
