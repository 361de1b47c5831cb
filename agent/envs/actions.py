"""An env's action space as the numbers 0 to n-1, one for each combination of its parts."""

import itertools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from settings import UsageError

MAX_COMBINATIONS, MAX_ACTIONS = 1024, 65_536


class Actions:
    def __init__(self, space: spaces.Space[Any], env_name: str, chosen: str = "") -> None:
        """`chosen` is --actions."""
        self.space = space
        self.values: list[Any]  # What the env's `step` takes for each number.
        if isinstance(space, spaces.Discrete):
            self._sizes, limit = [int(space.n)], MAX_ACTIONS
        elif isinstance(space, spaces.MultiDiscrete):
            self._sizes, limit = space.nvec.ravel().tolist(), MAX_COMBINATIONS
        elif isinstance(space, spaces.MultiBinary):
            self._sizes, limit = [2] * math.prod(space.shape), MAX_COMBINATIONS
        else:
            raise UsageError(
                f"only discrete actions work (Discrete, MultiDiscrete or MultiBinary); {env_name} "
                f"has {space}"
            )
        if math.prod(self._sizes) > limit:
            raise UsageError(f"{env_name}'s {space} has more than the limit of {limit:,} actions")
        if isinstance(space, spaces.Discrete):
            self.values = [int(space.start) + index for index in range(space.n)]
        else:
            grid = np.array([*itertools.product(*map(range, self._sizes))])
            shifted = grid.reshape(-1, *space.shape) + getattr(space, "start", 0)
            self.values = list(shifted.astype(space.dtype))
        self.count = len(self.values)
        self.offered = self._numbers_of(chosen, env_name) if chosen else list(range(self.count))
        self.values = [self.values[number] for number in self.offered]

    def _numbers_of(self, chosen: str, env_name: str) -> list[int]:
        known = {str(value): number for number, value in enumerate(self.values)}
        words = chosen.split(",")
        if not isinstance(self.space, spaces.Discrete) or not known.keys() >= set(words):
            raise UsageError(f"--actions={chosen[:60]} are not among {env_name}'s {self.space}")
        return [known[word] for word in words]

    def number(self, action: Any) -> int:
        """Among all of the space's actions, whichever are offered."""
        offsets = np.asarray(action) - getattr(self.space, "start", 0)
        return int(np.ravel_multi_index(tuple(offsets.ravel()), self._sizes))

    def legal(self, mask: Any) -> np.ndarray:
        """From a mask over all actions, or one over each part's choices, joined or in a tuple.

        Where both have the same length it is read as the second, which other trainers use.
        """
        if isinstance(mask, tuple | list) and len(mask) and np.ndim(mask[0]):
            mask = np.concatenate([np.ravel(part) for part in mask])
        flat = np.ravel(mask) != 0
        if isinstance(self.space, spaces.MultiBinary) and len(flat) == len(self._sizes):
            # Gymnasium's own form: 0 or 1 fixes a switch, and 2 leaves it free.
            flat = (np.ravel(mask)[:, None] != [1, 0]).ravel()
        if len(flat) == sum(self._sizes) and len(self._sizes) > 1:
            by_part = np.split(flat, np.cumsum(self._sizes)[:-1])
            return np.asarray(np.all(np.meshgrid(*by_part, indexing="ij"), axis=0).ravel())
        if len(flat) != self.count:
            raise ValueError(f"its action mask has {len(flat)} entries, which {self.space} has not")
        return np.asarray(flat[self.offered])
