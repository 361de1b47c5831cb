"""What an action is made of. Envs, the frame store, the network and exports all go by this.

Inside qarcade an action has one of two forms.

- **Numbered**: an integer, which stands for one of the env's actions or for one combination of its
  discrete parts. The network has an output for each. Q-learning needs this form.
- **A vector** of float32: the index chosen in each discrete dimension, and then the continuous
  dimensions, scaled so that their bounds are -1 and 1. The network has a logit for each option of
  each discrete dimension, and a mean for each continuous one.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_UNBOUNDED = 1e18  # Some envs write infinity as their type's largest number.


@dataclass(frozen=True)
class ActionPart:
    """One array or number of the env's own action. Its bounds are flattened and inclusive."""

    path: tuple[Any, ...]  # Its keys within a Dict or a Tuple.
    shape: tuple[int, ...]
    dtype: str
    low: tuple[Any, ...]
    high: tuple[Any, ...]
    is_discrete: bool

    @property
    def name(self) -> str:
        return "_".join(["action", *map(str, self.path)])

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        return np.array([self.low, self.high], np.int64 if self.is_discrete else float)

    @functools.cached_property
    def is_bounded(self) -> np.ndarray:
        return np.asarray((abs(self.bounds) < _UNBOUNDED).all(axis=0))

    @functools.cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and half the range. A dimension that lacks a bound keeps the env's units."""
        low, high = np.where(self.is_bounded, self.bounds, [[-1], [1]])
        return (low + high) / 2, (high - low) / 2

    def decode(self, columns: np.ndarray) -> np.ndarray:
        """From its columns of a vector to the env's own values, which are always within bounds."""
        low, high = self.bounds
        if self.is_discrete:
            values = low + columns.astype(np.int64)
        else:
            centre, radius = self.scaling
            values = np.minimum(np.maximum(centre + radius * columns, low), high)
            values = values if self.dtype.startswith("float") else np.rint(values)
        return np.asarray(values.astype(self.dtype).reshape(self.shape))

    def encode(self, value: Any) -> np.ndarray:
        if self.is_discrete:
            return np.asarray(np.ravel(value) - self.bounds[0])
        centre, radius = self.scaling
        return np.asarray((np.ravel(value) - centre) / np.where(radius, radius, 1))


@dataclass(frozen=True)
class ActionLayout:
    parts: tuple[ActionPart, ...]
    # If actions are numbered, the combination of the discrete dimensions that each stands for.
    combinations: tuple[int, ...] = ()

    @classmethod
    def numbered(cls, count: int) -> Self:
        return cls((ActionPart((), (), "int64", (0,), (count - 1,), True),), tuple(range(count)))

    @property
    def is_numbered(self) -> bool:
        return bool(self.combinations)

    @functools.cached_property
    def choices(self) -> tuple[int, ...]:
        """How many options each discrete dimension has."""
        discrete = (zip(x.low, x.high, strict=True) for x in self.parts if x.is_discrete)
        return tuple(high - low + 1 for bounds in discrete for low, high in bounds)

    @functools.cached_property
    def num_continuous(self) -> int:
        return sum(len(part.low) for part in self.parts if not part.is_discrete)

    @property
    def is_bounded(self) -> bool:
        return all(part.is_bounded.all() for part in self.parts)

    @property
    def num_logits(self) -> int:
        """Or Q values. An action mask has an entry for each."""
        return len(self.combinations) or sum(self.choices)

    @property
    def num_outputs(self) -> int:
        return self.num_logits + self.num_continuous

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.is_numbered else (len(self.choices) + self.num_continuous,)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("<i4" if self.is_numbered else "<f4")

    def columns(self) -> Iterator[tuple[ActionPart, slice]]:
        """Each part, with its place in a vector."""
        start = 0
        for part in sorted(self.parts, key=lambda part: not part.is_discrete):
            yield part, slice(start, start := start + len(part.low))

    def as_vectors(self, numbers: Any) -> np.ndarray:
        """Numbered actions in the other form."""
        indices = np.unravel_index(np.take(self.combinations, numbers), self.choices)
        return np.stack(indices, axis=-1)

    def random(self, rng: np.random.Generator, legal: np.ndarray | None = None) -> np.ndarray:
        """One action, uniform over those that the mask `legal` allows."""
        if self.is_numbered and legal is None:
            return np.asarray(rng.integers(self.num_logits))
        draws = np.where(True if legal is None else legal, rng.random(self.num_logits), -1)
        if self.is_numbered:
            return np.asarray(draws.argmax())
        chosen = [x.argmax() for x in np.split(draws, np.cumsum(self.choices, dtype=int))[:-1]]
        return np.array([*chosen, *rng.uniform(-1, 1, self.num_continuous)], self.dtype)

    def output_names(self) -> tuple[str, ...]:
        """For a vector's outputs, such as `gear=2` and `torque[0]`."""
        names = []
        for part, _ in self.columns():
            stem = ".".join(map(str, part.path)) or "action"
            for index, (low, high) in enumerate(zip(part.low, part.high, strict=True)):
                name = stem + f"[{index}]" * (math.prod(part.shape) > 1)
                options = range(low, high + 1) if part.is_discrete else ()
                names += [f"{name}={option}" for option in options] or [name]
        return tuple(names)

    def describe(self) -> str:
        if self.is_numbered:
            return f"{len(self.combinations)} actions"
        counts = {"discrete": len(self.choices), "continuous": self.num_continuous}
        kinds = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        return f"actions of {kinds} dimension{'s' * (self.shape[0] > 1)}"
