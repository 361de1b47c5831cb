"""The forms that a tensor of a Keras model may have, if our network is to compute it.

Each form says exactly how its tensor depends on the state. A step whose result has none of these
forms raises `Unsupported`. Shapes have no batch axis.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from agent.importing.pairing import Weights
from agent.networks.layer_list import Layer

_MAX_SIZE = 2**24  # Of the arrays that describe one tensor.


class Unsupported(Exception):
    """Its text is the reason, as a clause about the layer."""


@dataclass(frozen=True, eq=False)
class Stage:
    """One layer of our network, with its activation."""

    weights: Weights
    layer: Layer
    source: Stage | None  # None is the state.
    input_scale: float | None  # The largest factor that its input is scaled by, if it is.

    def chain(self) -> list[Stage]:
        return [*(self.source.chain() if self.source else []), self]


@dataclass(frozen=True)
class Features:
    """`output.ravel()[index] * scale + offset`, where `output` is a stage's, or is the state."""

    stage: Stage | None
    source_shape: tuple[int, ...]  # Of `output`, as our network has it.
    index: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(cls, stage: Stage | None, shape: tuple[int, ...]) -> Features:
        _check_size(math.prod(shape))
        return cls(
            stage,
            shape,
            np.arange(math.prod(shape)).reshape(shape),
            np.ones(shape),
            np.zeros(shape),
        )

    @property
    def is_scaled(self) -> bool:
        return bool((self.scale != 1).any() or self.offset.any())

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Features:
        """`move` rearranges a batch."""
        index, scale, offset = (move(x[None])[0] for x in (self.index, self.scale, self.offset))
        return replace(self, index=index, scale=scale, offset=offset)

    def scaled(self, scale: np.ndarray, offset: np.ndarray) -> Features:
        scale, offset = (np.broadcast_to(x, (1, *self.index.shape))[0] for x in (scale, offset))
        return replace(self, scale=self.scale * scale, offset=self.offset * scale + offset)

    def by_unit(self, units: int) -> tuple[np.ndarray, np.ndarray]:
        """The scale and offset of each unit or channel, which must be the same in every place."""
        order = np.argsort(self.index, axis=None)
        scale, offset = (x.ravel()[order].reshape(-1, units) for x in (self.scale, self.offset))
        if (scale != scale[0]).any() or (offset != offset[0]).any():
            raise Unsupported("its input is scaled differently in different places")
        return scale[0], offset[0]

    def activated(self, activation: str) -> Features:
        if not (stage := self.stage):
            raise Unsupported("it applies an activation to the state")
        if (before := stage.layer.activation) != "linear":
            if before == activation == "relu" and not self.is_scaled:
                return self
            raise Unsupported(
                f"its {activation} follows the {before} of {stage.weights.name}, and our layers "
                "have one activation each"
            )
        (scale, offset), old = self.by_unit(stage.layer.units), stage.weights
        weights = Weights(old.name, old.kernel * scale, old.bias * scale + offset)
        stage = replace(stage, weights=weights, layer=replace(stage.layer, activation=activation))
        return replace(
            self, stage=stage, scale=np.ones_like(self.scale), offset=np.zeros_like(self.offset)
        )


@dataclass(frozen=True)
class Sum:
    """A linear function of the outputs of last layers, as where dueling streams are joined.

    In each array the first axis takes the batch's place, and has a row for each of the stage's
    units. So a linear op is applied to a Sum by applying it to each array.
    """

    terms: dict[Stage, np.ndarray]
    offset: np.ndarray  # Of one row.

    @classmethod
    def of(cls, x: Tensor) -> Sum:
        if isinstance(x, Sum):
            return x
        stage = (x := features(x)).stage
        if not stage or stage.layer.kernel or stage.layer.activation != "linear":
            what = (
                f"the {stage.layer.activation} output of {stage.weights.name}"
                if stage
                else "the state"
            )
            raise Unsupported(
                f"it takes {what}; only last dense layers with no activation can be joined or be "
                "outputs, and our network has no residual connections"
            )
        _check_size(stage.layer.units * x.index.size)
        terms = np.equal.outer(np.arange(stage.layer.units), x.index) * x.scale
        return cls({stage: terms}, x.offset[None])

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Sum:
        return Sum({stage: move(x) for stage, x in self.terms.items()}, move(self.offset))

    def scaled(self, scale: np.ndarray, offset: np.ndarray) -> Sum:
        scale, offset = (np.broadcast_to(x, self.offset.shape) for x in (scale, offset))
        return replace(self.moved(lambda x: x * scale), offset=self.offset * scale + offset)

    def plus(self, other: Sum) -> Sum:
        if self.offset.ndim != other.offset.ndim:
            raise Unsupported("it joins tensors of different ranks, which mixes a batch's examples")
        _check_size(self.offset.size * other.offset.size)
        offset, terms = self.offset + other.offset, dict[Stage, np.ndarray]()
        for stage, x in [*self.terms.items(), *other.terms.items()]:
            _check_size(len(x) * offset.size)
            terms[stage] = terms.get(stage, np.zeros_like(offset)) + x
        return Sum(terms, offset)


@dataclass(frozen=True)
class Output:
    """A Sum after an activation that only an output can have."""

    sum: Sum
    activation: str
    name: str  # Of the layer that applies it.


@dataclass(frozen=True)
class Unread:
    """Last layers that Lambda layers join, by the user's word as V + A - mean(A)."""

    stages: tuple[Stage, ...]
    name: str  # Of a Lambda layer.
    takes_mean: bool  # Its code or the ops around it at least mention one.


Tensor = Features | Sum | Output | Unread


def linear(x: Tensor) -> Features | Sum:
    if isinstance(x, Output):
        raise Unsupported(f"it follows the {x.activation} of {x.name}, which must come last")
    if isinstance(x, Unread):
        raise Unsupported(f"it follows the Lambda layer {x.name}, whose code is never run")
    return x


def features(x: Tensor) -> Features:
    if isinstance(x := linear(x), Sum):
        joined = ", ".join(stage.weights.name for stage in x.terms)
        raise Unsupported(f"it follows a join of {joined}, and our network joins only last layers")
    return x


def size_of(x: Tensor) -> int:
    """The numbers that it takes to describe it."""
    if isinstance(x, Sum):
        return sum(rows.size for rows in x.terms.values())
    if isinstance(x, Output):
        return size_of(x.sum)
    return 3 * x.index.size if isinstance(x, Features) else 0


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(side for side in shape if side != 1)


def _check_size(size: int) -> None:
    if not 0 < size <= _MAX_SIZE:
        raise Unsupported(f"it needs a tensor of {size:,} numbers")
