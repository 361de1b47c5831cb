"""Fresh rollouts, for the algorithms that use no replay."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.memory.store import rows_per_round


class Rollout:
    """Collects the store's rows until `steps` rounds, and `lookahead` more, have been played."""

    def __init__(self, steps: int, lookahead: int = 0) -> None:
        self._steps, self._rounds_held = steps, steps + lookahead
        self._rounds: list[np.ndarray] = []

    def store_capacity(self, num_envs: int, frame_stack: int) -> int:
        return (self._rounds_held + frame_stack + 1) * rows_per_round(num_envs)

    def add_round(self, rows: np.ndarray) -> None:
        self._rounds.append(rows)

    @property
    def is_ready(self) -> bool:
        return len(self._rounds) >= self._rounds_held

    def take(self) -> np.ndarray:
        """The ready rollout's rows, [time, env]. Each is handed out once."""
        rows = np.array(self._rounds[: self._steps])
        del self._rounds[: self._steps]
        return rows

    def get_state(self) -> dict[str, Any]:
        return {"rounds": np.array(self._rounds, np.int64)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._rounds = list(state["rounds"])


def minibatches(
    count: int, batch_size: int, epochs: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Indices into `count` examples: each epoch visits every one once, in a new order."""
    for _ in range(epochs):
        yield from np.array_split(rng.permutation(count), max(1, count // batch_size))
