"""Decides what an observation space is, and turns its observations into frames.

A picture is resized and kept as bytes. A grid keeps every cell. Both are convolved. Everything
else becomes one vector, with discrete values one-hot. docs/own-env.md states the rules.
"""

import functools
import itertools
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
_SHORT_VECTOR = 64  # Up to this length, Python adds up a vector faster than NumPy checks it.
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
        """Raises a ValueError unless it fits the space. NaNs are found later, a frame at a time."""
        for key in self.path:
            observation = observation[key]
        if type(observation) is np.ndarray and observation.shape == self._box_shape:
            return observation
        if isinstance(self.space, spaces.Discrete):
            if isinstance(observation, (int, np.integer)) and int(observation) in self._range:
                return int(observation)
            if np.size(observation) != 1 or np.ravel(observation).tolist()[0] not in self._range:
                raise ValueError(f"{self} is {observation!r}, which is not in {self.space}")
            return int(np.ravel(observation)[0])
        if not isinstance(self.space, _NUMERIC):
            return observation
        value, shape = np.asarray(observation), self.space.shape
        if value.shape != shape and (self.kind != "vector" or value.size != math.prod(shape or ())):
            raise ValueError(f"{self} has the shape {value.shape}, but its space declares {shape}")
        if isinstance(self.space, spaces.MultiDiscrete):  # Its one-hot would spill into the next.
            self.check_finite(value)
            offsets = value.reshape(self.space.shape) - self.space.start
            if ((offsets < 0) | (offsets >= self.space.nvec)).any():
                raise ValueError(f"{self} is {value.tolist()}, which is not in {self.space}")
        return value

    def check_finite(self, value: np.ndarray) -> None:
        if value.dtype.kind not in "biu" and not np.isfinite(value.astype(np.float32)).all():
            raise ValueError(f"{self} holds {'NaN' if (value != value).any() else 'infinity'}")

    def flatten_into(self, vector: np.ndarray, start: int, value: Any) -> None:
        """Writes what `spaces.flatten` gives into a vector of zeros."""
        if type(value) is int:
            vector[start + value - self._range.start] = 1
        elif self._box_shape is not None and value.dtype == self.space.dtype:
            vector[start : start + value.size] = value.ravel()
        else:
            if isinstance(self.space, _NUMERIC):  # A cast to integers would hide a NaN.
                self.check_finite(value)
            flat: Any = spaces.flatten(self.space, value)
            vector[start : start + len(flat)] = flat

    def as_image(self, value: np.ndarray) -> np.ndarray:
        """(height, width, channels). A stack of colour pictures puts them side by side there."""
        if value.ndim == 4:
            frames = np.moveaxis(value, 1, -1) if self.channels_first else value
            return np.concatenate(frames, axis=-1)
        if value.ndim == 2:
            return value[..., None]
        return value.transpose(1, 2, 0) if self.channels_first else value

    @functools.cached_property
    def bounds(self) -> tuple[float, float]:
        return _bounds(self.space)

    @functools.cached_property
    def _box_shape(self) -> tuple[int, ...] | None:
        return self.space.shape if isinstance(self.space, spaces.Box | spaces.MultiBinary) else None

    @functools.cached_property
    def _range(self) -> range:
        return range(self.space.start, self.space.start + self.space.n)


class Observer:
    def __init__(self, space: spaces.Space[Any], settings: Frames, mask_size: int) -> None:
        self.space = space
        leaves = [_decide(*found, settings) for found in leaves_of(space)]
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
        sizes = [spaces.flatdim(leaf.space) for leaf in self._vectors]
        self._starts = list(zip(self._vectors, itertools.accumulate([0, *sizes]), strict=False))
        self._vector_size, self._record = len(quantities), self.layout.dtype
        self._is_record = self.layout.is_record
        # The usual observation is one array, whose frame needs no assembling.
        is_plain = not (self._is_record or self._preprocessors) and isinstance(space, spaces.Box)
        self._plain_type = (space.shape, space.dtype) if is_plain else None

    def __call__(self, observation: Any, legal: np.ndarray | None = None) -> np.ndarray:
        """One frame. Raises a ValueError, which says what is wrong with the observation."""
        if type(observation) is np.ndarray and self._plain_type == (
            observation.shape,
            observation.dtype,
        ):
            shaped = self._images[0].as_image(observation) if self._images else observation.ravel()
            frame = shaped.astype(np.float32, order="C")
            if observation.dtype.kind != "f" or _is_finite(frame):
                return frame
        try:
            images = [leaf.value_in(observation) for leaf in self._images]
            vectors = [leaf.value_in(observation) for leaf in self._vectors]
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(f"the observation does not fit {self.space}: {error!r}") from None
        frame = self._image(images) if images else self._vector(vectors)
        if not self._is_record:
            return frame
        record = np.empty(1, self._record)
        record[FRAMES] = frame
        if images and vectors:
            record[VECTOR] = self._vector(vectors)
        if self.layout.mask:
            record[MASK] = True if legal is None else legal
        return record

    def check_scale(self, observation: Any) -> bool:
        """Raises a ValueError if a picture would come out all black or all white as bytes.

        Returns whether it could tell, which it cannot from a blank one."""
        told = True
        for leaf in self._images:
            picture, (low, high) = leaf.value_in(observation), leaf.bounds
            least, most = float(picture.min()), float(picture.max())
            told &= least < most
            too_dim = picture.dtype.kind == "f" and high == 255 and least < most <= 1
            if too_dim or most > high + 10 * (high - low):
                raise ValueError(
                    f"{leaf} lies between {least:.3g} and {most:.3g}, but its space declares "
                    f"{low:g} to {high:g}; correct the space's bounds, or scale the picture"
                )
        return told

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

    def _vector(self, values: list[Any]) -> np.ndarray:
        vector = np.zeros(self._vector_size, np.float32)
        for (leaf, start), value in zip(self._starts, values, strict=True):
            leaf.flatten_into(vector, start, value)
        if not _is_finite(vector):
            for leaf, value in zip(self._vectors, values, strict=True):
                leaf.check_finite(np.asarray(spaces.flatten(leaf.space, value)))
        return vector

    def _image(self, values: list[np.ndarray]) -> np.ndarray:
        planes = []
        for leaf, value in zip(self._images, values, strict=True):
            leaf.check_finite(value)
            scaled = _as_bytes(value, *leaf.bounds) if self._preprocessors else value
            planes.append(leaf.as_image(scaled))
        if not self._preprocessors:
            if len(planes) == 1:
                return planes[0].astype(np.float32, order="C")
            return np.concatenate(planes, axis=2, dtype=np.float32)
        pictures = [np.ascontiguousarray(plane) for plane in planes]
        self.picture = pictures[0]
        resized = [f(picture) for f, picture in zip(self._preprocessors, pictures, strict=True)]
        return resized[0] if len(resized) == 1 else np.concatenate(resized, axis=2)


def _is_finite(values: np.ndarray) -> bool:
    """Of float32 values, whose sum as Python's floats cannot overflow."""
    if values.ndim == 1 and len(values) <= _SHORT_VECTOR:
        return math.isfinite(sum(values.tolist()))
    return bool(np.isfinite(values).all())


def leaves_of(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        members = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, member in members:
            yield from leaves_of(member, (*path, key))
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
        raise UsageError(
            "--observation=picture needs bounds that it can scale to pixel values of 0 to 255, "
            f"not {space}"
        )
    return _Leaf(path, space, _kind(space, side) if wanted == "auto" else wanted, channels_first)


def _kind(space: spaces.Box, side: int) -> str:
    bounds = _bounds(space)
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


def _bounds(space: spaces.Box) -> tuple[float, float]:
    return float(space.low.min()), float(space.high.max())


def _as_bytes(picture: np.ndarray, low: float, high: float) -> np.ndarray:
    if (low, high) != (0, 255):
        picture = np.rint((picture - low) * (255 / (high - low))).clip(0, 255)
    return picture.astype(np.uint8, copy=False)
