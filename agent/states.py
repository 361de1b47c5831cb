"""What a frame is made of. Envs, the frame store and the network all go by this.

A frame is one observation, preprocessed, and a state is a stack of frames along the last axis,
oldest first. Most frames are one array. One with several parts is a single NumPy record, so that
it can be stored and stacked in just the same way.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

FRAMES, VECTOR, MASK = "frames", "vector", "action_mask"


@dataclass(frozen=True)
class Part:
    shape: tuple[int, ...]  # (height, width, channels) or (features,)
    dtype: str = "float32"  # Pictures are uint8, and masks bool.
    # For each channel or feature, whether it is a quantity, and not just 0 or 1.
    quantities: tuple[bool, ...] = ()

    def stacked(self, count: int) -> "Part":
        return dataclasses.replace(self, shape=(*self.shape[:-1], self.shape[-1] * count))


@dataclass(frozen=True)
class Layout:
    frames: Part  # A picture, a grid or a vector.
    vector: Part | None = None  # Beside a picture or a grid.
    mask: Part | None = None

    @property
    def parts(self) -> dict[str, Part]:
        named = {FRAMES: self.frames, VECTOR: self.vector, MASK: self.mask}
        return {name: part for name, part in named.items() if part}

    @property
    def kind(self) -> str:
        if len(self.frames.shape) == 1:
            return "vector"
        return "picture" if self.frames.dtype == "uint8" else "grid"

    @property
    def is_record(self) -> bool:
        return bool(self.vector or self.mask)

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,) if self.is_record else self.frames.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self.is_record:
            return np.dtype(self.frames.dtype)
        return np.dtype([(name, part.dtype, part.shape) for name, part in self.parts.items()])

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def stacked(self, count: int) -> "Layout":
        """The parts' shapes in a state. Only the newest frame's mask counts."""
        vector = self.vector and self.vector.stacked(count)
        return Layout(self.frames.stacked(count), vector, self.mask)

    def join(self, parts: dict[str, np.ndarray]) -> np.ndarray:
        """One frame, from its parts."""
        if not self.is_record:
            return parts[FRAMES]
        return np.array([tuple(parts[name] for name in self.parts)], self.dtype)

    def split(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """A batch of states or frames, as one array for each part."""
        if not self.is_record:
            return {FRAMES: states}
        return {
            name: states[name][:, -1]
            if name == MASK
            else np.concatenate(states[name].swapaxes(0, 1), -1)
            for name in self.parts
        }


def legal_actions(states: np.ndarray) -> np.ndarray | None:
    """[batch, actions], or None if the env has no masks."""
    return states[MASK][:, -1] if MASK in (states.dtype.names or ()) else None


def random_legal_actions(legal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(np.where(legal, rng.random(legal.shape), -1).argmax(axis=-1))


def sample_actions(logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The largest logit under Gumbel noise is a draw from their softmax."""
    return np.asarray((logits + rng.gumbel(size=logits.shape)).argmax(axis=-1))
