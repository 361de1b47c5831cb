"""Sampling in proportion to weights, a whole batch at a time."""

import numpy as np

_FANOUT = 32  # Four levels reach a million leaves, and NumPy's cost is per call, not per number.


class SumTree:
    """Parents are always summed afresh from their children, so no rounding error builds up and
    the leaves alone determine the tree."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._levels: list[np.ndarray] = []  # Leaves first; each level has one row per parent.
        nodes = capacity
        while not self._levels or nodes > 1:
            nodes = -(nodes // -_FANOUT)
            self._levels.append(np.zeros((nodes, _FANOUT)))

    @property
    def leaves(self) -> np.ndarray:
        return self._levels[0].reshape(-1)[: self._capacity]

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def set(self, indices: np.ndarray, weights: np.ndarray) -> None:
        self.leaves[indices] = weights
        for children, parents in zip(self._levels, self._levels[1:], strict=False):
            indices = np.unique(indices // _FANOUT)
            parents.reshape(-1)[indices] = children[indices].sum(axis=1)

    def find(self, fractions: np.ndarray) -> np.ndarray:
        """The leaves at these fractions, in [0, 1], of the total weight; never an empty one."""
        mass = fractions * self.total
        nodes, batch = np.zeros(len(mass), np.int64), np.arange(len(mass))
        for level in reversed(self._levels):
            weights = level[nodes]
            ends = weights.cumsum(axis=1)
            # Rounding could carry the mass past the last child that has any weight.
            mass = np.minimum(mass, np.nextafter(ends[:, -1], 0))
            child = (ends <= mass[:, None]).sum(axis=1)
            mass = mass - np.where(child > 0, ends[batch, child - 1], 0)
            nodes = nodes * _FANOUT + child
        return nodes
