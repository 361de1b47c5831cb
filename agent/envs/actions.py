"""Translates between an env's own actions and ours, which `ActionLayout` describes."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from agent.action_layout import ActionLayout, ActionPart
from settings import UsageError

MAX_COMBINATIONS, MAX_ACTIONS = 1024, 65_536


class Actions:
    def __init__(
        self, space: spaces.Space[Any], env_name: str, chosen: str = "", combine: bool = True
    ) -> None:
        """`chosen` is --actions, and `combine` is --combine_actions."""
        self.space, self._is_discrete = space, isinstance(space, spaces.Discrete)
        layout = ActionLayout(tuple(_parts(space, env_name)))
        if not layout.shape[0]:
            raise UsageError(f"{env_name}'s {space} has no actions")
        if layout.num_outputs > MAX_ACTIONS:
            raise UsageError(
                f"{env_name}'s {space} has more than the limit of {MAX_ACTIONS:,} actions"
            )
        count = math.prod(layout.choices)
        can_combine = not layout.num_continuous and count <= MAX_COMBINATIONS
        self.count = count if self._is_discrete or (combine and can_combine) else 0
        self.offered = self._numbers_of(chosen, env_name) if chosen else list(range(self.count))
        self.layout = dataclasses.replace(layout, combinations=tuple(self.offered))

    def value(self, action: Any) -> Any:
        """What the env's `step` takes for one of our actions. It is always within the space."""
        if self._is_discrete:
            return self.layout.parts[0].low[0] + self.offered[action]
        vector = self.layout.as_vectors(action) if self.count else np.asarray(action)
        found = {part.path: part.decode(vector[place]) for part, place in self.layout.columns()}
        return _assemble(self.space, found)

    def encode(self, value: Any) -> Any:
        """The inverse of `value`. A number is among all of the actions, whichever are offered."""
        vector = np.concatenate([
            part.encode(_within(value, part))
            for part, _ in self.layout.columns()
        ])  # fmt: skip
        if not self.count:
            return vector
        return int(np.ravel_multi_index(tuple(vector), self.layout.choices))

    def ours(self, value: Any) -> Any:
        """The action that somebody else's `value` amounts to, or a ValueError if there is none.

        A continuous one is clipped to its bounds, as most envs do."""
        if self._is_discrete and np.size(value) == 1:  # The usual case, quickly.
            number = np.asarray(value).item() - self.layout.parts[0].low[0]
            if number in self.offered:
                return self.offered.index(number)
        parts = [(x, np.ravel(_within(value, x))) for x, _ in self.layout.columns()]
        if not all(np.isfinite(numbers).all() for _, numbers in parts):
            raise ValueError("the action holds NaN or infinity")
        for part, numbers in parts:
            low, high = part.bounds
            if len(numbers) != len(low) or (
                part.is_discrete and ((numbers < low) | (numbers > high) | (numbers % 1 > 0)).any()
            ):
                raise ValueError(f"the action {numbers.tolist()} is not in {self.space}")
        vector = np.concatenate([part.encode(x.clip(*part.bounds)) for part, x in parts])
        if not self.count:
            return vector
        number = int(np.ravel_multi_index(tuple(vector.astype(int)), self.layout.choices))
        if number not in self.offered:
            raise ValueError(f"the action {value} is not among --actions")
        return self.offered.index(number)

    def flat_mask(self, mask: Any) -> np.ndarray:
        """One array, which `legal` reads as it does `mask`."""
        return _flatten(mask, self.space).astype(np.int8)

    def names(self) -> tuple[str, ...]:
        """One for each of the network's outputs."""
        if not self.count:
            return self.layout.output_names()
        if self._is_discrete:
            return tuple(map(str, self.offered))
        vectors = self.layout.as_vectors(range(self.count))
        if isinstance(self.space, spaces.Dict | spaces.Tuple):
            return tuple(map(str, vectors))
        return tuple(str(self.value(number)) for number in range(self.count))

    def legal(self, mask: Any) -> np.ndarray:
        """From a mask over all actions, or one over each part's choices, joined or in a tuple.

        Where both have the same length it is read as the second, which other trainers use.
        """
        sizes = self.layout.choices
        flat = (given := _flatten(mask, self.space)) != 0
        if isinstance(self.space, spaces.MultiBinary) and len(flat) == len(sizes):
            # Gymnasium's own form: 0 or 1 fixes a switch, and 2 leaves it free.
            flat = (given[:, None] != [1, 0]).ravel()
        if len(flat) == sum(sizes) and (len(sizes) > 1 or not self.count):
            by_part = np.split(flat, np.cumsum(sizes)[:-1])
            if not self.count:
                return np.asarray(flat & all(part.any() for part in by_part))
            return np.asarray(np.all(np.meshgrid(*by_part, indexing="ij"), axis=0).ravel())
        if len(flat) != self.count:
            raise ValueError(f"its action mask has {len(flat)} entries, which {self.space} has not")
        return np.asarray(flat[self.offered])

    def _numbers_of(self, chosen: str, env_name: str) -> list[int]:
        space, words = self.space, chosen.split(",")
        known = {}
        if isinstance(space, spaces.Discrete):
            known = {str(space.start + number): number for number in range(space.n)}
        if not known.keys() >= set(words):
            raise UsageError(f"--actions={chosen[:60]} are not among {env_name}'s {space}")
        return [known[word] for word in words]


def _parts(space: Any, env_name: str, path: tuple[Any, ...] = ()) -> Iterator[ActionPart]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, member in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(member, env_name, (*path, key))
        return
    if isinstance(space, spaces.Box):
        bounds = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        bounds = np.array(space.start), np.array(space.start + space.n - 1)
    elif isinstance(space, spaces.MultiDiscrete):
        bounds = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.MultiBinary):
        bounds = np.zeros(space.shape, int), np.ones(space.shape, int)
    else:
        raise UsageError(
            "actions must be Discrete, Box, MultiDiscrete or MultiBinary, or a Dict or Tuple of "
            f"those; {env_name} has {space}"
        )
    low, high = (tuple(bound.ravel().tolist()) for bound in bounds)
    is_discrete = not isinstance(space, spaces.Box)
    yield ActionPart(path, bounds[0].shape, np.dtype(space.dtype).name, low, high, is_discrete)


def _within(value: Any, part: ActionPart) -> Any:
    return functools.reduce(operator.getitem, part.path, value)


def _assemble(space: Any, found: dict[Any, np.ndarray], path: tuple[Any, ...] = ()) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _assemble(member, found, (*path, key)) for key, member in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(member, found, (*path, i)) for i, member in enumerate(space))
    return int(found[path]) if isinstance(space, spaces.Discrete) else found[path]


def _flatten(mask: Any, space: Any = None) -> np.ndarray:
    """A mask may be nested as its space is, with None for the continuous parts."""
    if isinstance(mask, dict) and isinstance(space, spaces.Dict):
        return np.concatenate([_flatten(mask.get(key), member) for key, member in space.items()])
    if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
        return np.concatenate([_flatten(part) for part in mask])
    return np.zeros(0) if mask is None else np.ravel(mask)
