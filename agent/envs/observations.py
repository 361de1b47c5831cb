"""Decides what an observation space is, and turns its observations into frames.

A picture is resized and kept as bytes. A grid keeps every cell. Both are convolved. Everything
else becomes one vector, with discrete values one-hot. docs/own-env.md states the rules.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from agent.envs.preprocessing import Preprocessor
from agent.states import FRAMES, MASK, VECTOR, Layout, Part
from settings import Frames, UsageError

_SMALLEST_PICTURE, _SMALLEST_FLOAT_PICTURE = 28, 48  # Sides, in pixels.
_NUMERIC = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True, eq=False)
class _Leaf:
    """One array or number within the observation."""

    path: tuple[Any, ...]
    space: Any
    kind: str  # A picture, grid or vector, or "left out".
    channels_first: bool = False

    def __str__(self) -> str:
        return "".join(f"[{key!r}]" for key in self.path) or "the observation"

    def value_in(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        if isinstance(self.space, spaces.Discrete):
            if np.size(observation) != 1 or np.ravel(observation).tolist()[0] not in self._range:
                raise ValueError(f"{self} is {observation!r}, which is not in {self.space}")
            return int(np.ravel(observation)[0])
        if not isinstance(self.space, _NUMERIC):
            return observation
        value, shape = np.asarray(observation), self.space.shape
        if value.shape != shape and (self.kind != "vector" or value.size != math.prod(shape or ())):
            raise ValueError(f"{self} has the shape {value.shape}, but its space declares {shape}")
        if value.dtype.kind not in "biu" and not np.isfinite(value.astype(np.float32)).all():
            raise ValueError(f"{self} holds {'NaN' if (value != value).any() else 'infinity'}")
        if isinstance(self.space, spaces.MultiDiscrete):  # Its one-hot would spill into the next.
            offsets = value.reshape(self.space.shape) - self.space.start
            if ((offsets < 0) | (offsets >= self.space.nvec)).any():
                raise ValueError(f"{self} is {value.tolist()}, which is not in {self.space}")
        return value

    def as_image(self, value: np.ndarray) -> np.ndarray:
        """(height, width, channels). A stack of colour pictures puts them side by side there."""
        if value.ndim == 4:
            frames = np.moveaxis(value, 1, -1) if self.channels_first else value
            return np.concatenate(frames, axis=-1)
        return np.atleast_3d(np.moveaxis(value, 0, -1) if self.channels_first else value)

    @property
    def _range(self) -> range:
        return range(self.space.start, self.space.start + self.space.n)


class Observer:
    def __init__(self, space: spaces.Space[Any], settings: Frames, mask_size: int) -> None:
        self.space = space
        leaves = [_decide(*found, settings) for found in _leaves(space)]
        self._left_out = [leaf for leaf in leaves if leaf.kind == "left out"]
        self._images = _convolved(leaves, resized=bool(settings.frame_size))
        self._vectors = [x for x in leaves if x not in self._left_out and x not in self._images]
        if not self._images and not self._vectors:
            raise UsageError(f"only observations with numbers in them work, not {space}")
        self._preprocessors = [
            Preprocessor(settings, leaf.as_image(leaf.space.low).shape)
            for leaf in self._images
            if leaf.kind == "picture"
        ]
        self.picture: np.ndarray | None = None  # The last one seen, before resizing.

        quantities = tuple(
            q for leaf in self._vectors for q in _quantities(leaf.space).ravel().tolist()
        )
        vector = Part((len(quantities),), quantities=quantities) if quantities else None
        mask = Part((mask_size,), "bool") if mask_size else None
        if self._images:
            self.layout = Layout(self._image_part(), vector, mask)
        else:
            self.layout = Layout(vector or Part((0,)), None, mask)

    def __call__(self, observation: Any, legal: np.ndarray | None = None) -> np.ndarray:
        """One frame. Raises a ValueError, which says what is wrong with the observation."""
        try:
            images, vectors = (
                [leaf.value_in(observation) for leaf in leaves]
                for leaves in (self._images, self._vectors)
            )
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(f"the observation does not fit {self.space}: {error!r}") from None
        parts = {}
        if vectors:
            flat: Any = [
                spaces.flatten(x.space, v) for x, v in zip(self._vectors, vectors, strict=True)
            ]
            parts[VECTOR if images else FRAMES] = np.concatenate(flat, dtype=np.float32)
        if images:
            parts[FRAMES] = self._image(images)
        if self.layout.mask:
            parts[MASK] = np.ones(self.layout.mask.shape, bool) if legal is None else legal
        return self.layout.join(parts)

    def describe(self) -> str:
        def sources(leaves: list[_Leaf]) -> str:
            return f" from {', '.join(map(str, leaves))}" * bool(leaves[0].path)

        layout, words = self.layout, []
        if self._images:
            height, width, channels = self._images[0].as_image(self._images[0].space.low).shape
            shape = f"{height}x{width} with {channels} channel{'s' * (channels > 1)}"
            words.append(f"a {layout.kind} of {shape}{sources(self._images)}")
        if self._vectors:
            words.append(
                f"a vector of {(layout.vector or layout.frames).shape[0]}{sources(self._vectors)}"
            )
        left_out = [f"; {x} is left out, as it is not numbers" for x in self._left_out]
        return " and ".join(words) + "".join(left_out)

    def _image_part(self) -> Part:
        if self._preprocessors:
            shapes = [preprocess.frame_shape for preprocess in self._preprocessors]
            return Part((*shapes[0][:2], sum(shape[2] for shape in shapes)), "uint8")
        planes = np.dstack([leaf.as_image(_quantities(leaf.space)) for leaf in self._images])
        return Part(planes.shape, quantities=tuple(map(bool, np.ravel(planes.any(axis=(0, 1))))))

    def _image(self, values: list[np.ndarray]) -> np.ndarray:
        pairs = zip(self._images, values, strict=True)
        if not self._preprocessors:
            return np.concatenate([x.as_image(v) for x, v in pairs], axis=2, dtype=np.float32)
        pictures = [np.ascontiguousarray(x.as_image(_as_bytes(x.space, v))) for x, v in pairs]
        self.picture = pictures[0]
        resized = [f(picture) for f, picture in zip(self._preprocessors, pictures, strict=True)]
        return np.concatenate(resized, axis=2)


def _leaves(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        members = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, member in members:
            yield from _leaves(member, (*path, key))
    else:
        yield path, space


def _decide(path: tuple[Any, ...], space: Any, settings: Frames) -> _Leaf:
    wanted = settings.observation
    if not isinstance(space, (*_NUMERIC, spaces.OneOf)):
        return _Leaf(path, space, "left out")
    if isinstance(space, spaces.MultiBinary) and len(space.shape) > 1:
        space = spaces.Box(0, 1, space.shape, np.int8)
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3, 4):
        return _Leaf(path, space, "vector")
    # Channels are at the end that is unlike the two sides, or else last, unless the first is tiny.
    first, middle, last = (*space.shape, 1)[:3] if len(space.shape) == 2 else space.shape[-3:]
    looks_first = first != middle and (middle == last or first <= 4 < last)
    is_first = looks_first if settings.channels == "auto" else settings.channels == "first"
    channels_first = len(space.shape) > 2 and is_first
    side = min(middle, last if channels_first else first)
    if wanted == "picture" and not space.is_bounded():
        raise UsageError(f"--observation=picture needs bounds to map to 0 and 255, not {space}")
    return _Leaf(path, space, _kind(space, side) if wanted == "auto" else wanted, channels_first)


def _kind(space: spaces.Box, side: int) -> str:
    bounds = float(space.low.min()), float(space.high.max())
    whole_numbers = np.dtype(space.dtype).kind in "biu"
    if bounds == (0, 255) and side >= _SMALLEST_PICTURE:
        return "picture"
    if not whole_numbers and bounds in ((0, 1), (-1, 1)) and side >= _SMALLEST_FLOAT_PICTURE:
        return "picture"
    planes = len(space.shape) > 2 and bounds == (0, 1)
    return "grid" if (whole_numbers or planes) and side > 2 else "vector"


def _convolved(leaves: list[_Leaf], resized: bool) -> list[_Leaf]:
    """The pictures, or with none the grids, that can be laid over the largest of them."""

    def size(leaf: _Leaf) -> tuple[int, ...]:
        return leaf.as_image(leaf.space.low).shape[:2]

    for kind in ("picture", "grid"):
        if found := [leaf for leaf in leaves if leaf.kind == kind]:
            largest = max(map(size, found))
            return [x for x in found if size(x) == largest or (resized and kind == "picture")]
    return []


def _quantities(space: Any) -> np.ndarray:
    """Which numbers need scaling. Those that lie between 0 and 1 in planes, or are one-hot, do
    not, and a rare 1 would grow huge if they were scaled."""
    if not isinstance(space, spaces.Box):
        return np.zeros(spaces.flatdim(space), bool)
    is_switch = np.dtype(space.dtype).kind in "biu" or len(space.shape) > 2
    return np.asarray(~((space.low == 0) & (space.high == 1) & is_switch))


def _as_bytes(space: spaces.Box, picture: np.ndarray) -> np.ndarray:
    low, high = float(space.low.min()), float(space.high.max())
    if (low, high) != (0, 255):
        picture = np.rint((picture - low) * (255 / (high - low))).clip(0, 255)
    return picture.astype(np.uint8, copy=False)
