"""An env's large attributes, such as a table of prices, which a checkpoint holds once at most."""

import copy
from collections.abc import Collection
from typing import Any

import numpy as np

from agent.user_code.digests import Digester

_MIN_TABLE_BYTES = 16_384


class Tables:
    """The tables of one save or one resume, by digest, for all copies of an env together."""

    def __init__(self, values: dict[str, Any] | None = None, omit: Collection[str] = ()) -> None:
        """`omit` has the digests of the tables that a new env brings with it."""
        self.values, self._omit = values or {}, omit
        self._digest = Digester()

    def add(self, value: Any) -> str:
        digest = self._digest(value)
        if digest not in self._omit and digest not in self.values:
            self.values[digest] = copy.deepcopy(value)
        return digest

    def get(self, digest: str, current: Any) -> Any:
        """The env keeps its `current` value if that is the same, so a shared table stays shared."""
        if self._digest(current) == digest:
            return current
        if self._digest(self.values[digest]) != digest:
            raise KeyError(digest)
        return copy.deepcopy(self.values[digest])


def is_table(value: Any) -> bool:
    return _size(value, depth=3) >= _MIN_TABLE_BYTES


def _size(value: Any, depth: int) -> int:
    """Roughly, in bytes."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, str):
        return len(value)
    if type(value) not in (list, tuple, dict) or not depth:
        return 8
    if len(value) >= _MIN_TABLE_BYTES:
        return len(value)
    return sum(_size(x, depth - 1) for x in (value.values() if type(value) is dict else value))
