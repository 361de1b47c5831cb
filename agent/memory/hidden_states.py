"""A recurrent network's hidden states, kept beside the frame store's rows."""

from typing import Any

import numpy as np

from agent.memory.store import FrameStore


class HiddenStates:
    """For each row, the hidden state with which the network first met it. `size` may be 0."""

    def __init__(self, store: FrameStore, size: int) -> None:
        self._store = store
        self.table = np.zeros((store.capacity, size), np.float32)

    def put(self, rows: np.ndarray, hidden: np.ndarray) -> None:
        self.table[rows % self._store.capacity] = hidden

    def before(self, rows: np.ndarray) -> np.ndarray:
        """Nothing is carried into a new game."""
        stored = self.table[rows % self._store.capacity]
        return np.where(self._store.is_first(rows)[:, None], np.float32(0), stored)

    def get_state(self) -> dict[str, Any]:
        return {"table": self.table.copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.table = state["table"]
