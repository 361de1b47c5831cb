"""Uniform and prioritized replay over the frame store."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.memory.returns import Batch, n_step_batch
from agent.memory.store import FrameStore, is_recorded, rows_per_round
from agent.memory.sum_tree import SumTree

_PRIORITY_FLOOR = 1e-6  # Keeps a transition with no error drawable.


@dataclass(frozen=True)
class ReplaySettings:
    replay_size: int
    batch_size: int
    n_step: int
    discount: float
    per_alpha: float
    num_envs: int
    dataset_share: float = 0.0

    def store_capacity(self, frame_stack: int) -> int:
        """The replay, older rows that its stacks reach, and newer ones still awaiting rewards."""
        margin_rounds = frame_stack + self.n_step + 1
        return self.replay_size + margin_rounds * rows_per_round(self.num_envs)


class UniformReplay:
    """Draws from the last `replay_size` rows whose n-step windows are complete.

    With a dataset, about `dataset_share` of each batch is drawn from that, uniformly."""

    def __init__(
        self, store: FrameStore, settings: ReplaySettings, rng: np.random.Generator
    ) -> None:
        self._store, self._settings, self._rng = store, settings, rng
        self._end = 0
        # The store's size after each of the last n rounds. A row from n rounds ago, or earlier,
        # has all of its n rewards, and may be drawn.
        self._round_ends: list[int] = []

    @property
    def _start(self) -> int:
        return max(0, self._end - self._settings.replay_size)

    def end_round(self) -> None:
        self._round_ends = [*self._round_ends, self._store.count][-self._settings.n_step :]
        if len(self._round_ends) == self._settings.n_step:
            self._admit(self._round_ends[0])

    def can_sample(self) -> bool:
        return bool(len(self._store.dataset_rows)) or self._has_steps()

    def sample(self, beta: float) -> Batch:
        """`beta` is the importance exponent, which matters only with priorities."""
        s = self._settings
        if not len(self._store.dataset_rows):
            rows, weights = self._draw(s.batch_size, beta)
        else:
            own = self._rng.binomial(s.batch_size, 1 - s.dataset_share) * self._has_steps()
            rows = self._rng.choice(self._store.dataset_steps, s.batch_size)
            weights = np.ones(s.batch_size, np.float32)
            if own:
                rows[:own], weights[:own] = self._draw(own, beta)
        batch = n_step_batch(self._store, rows, s.n_step, s.discount)
        batch.weights = weights
        return batch

    def update_priorities(self, rows: np.ndarray, errors: np.ndarray) -> None:
        """Uniform sampling takes no notice of errors."""

    def get_state(self) -> dict[str, Any]:
        return {"end": self._end, "round_ends": list(self._round_ends)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._end, self._round_ends = state["end"], state["round_ends"]

    def _admit(self, end: int) -> None:
        self._end = end

    def _is_step(self, rows: np.ndarray) -> np.ndarray:
        """No action led to a game's first frame, so that row is no transition."""
        return np.asarray(self._store.previous(rows) != rows)

    def _has_steps(self) -> bool:
        recent = np.arange(max(self._start, self._end - 2 * self._settings.num_envs), self._end)
        return bool(self._is_step(recent).any())

    def _draw(self, size: int, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the run's own play, and their importance weights."""
        rows = self._rng.integers(self._start, self._end, size)
        while (firsts := ~self._is_step(rows)).any():
            rows[firsts] = self._rng.integers(self._start, self._end, firsts.sum())
        return rows, np.ones(size, np.float32)


class PrioritizedReplay(UniformReplay):
    """Proportional prioritization (Schaul et al. 2016). Row r has the leaf r % replay_size."""

    def __init__(
        self, store: FrameStore, settings: ReplaySettings, rng: np.random.Generator
    ) -> None:
        super().__init__(store, settings, rng)
        self._tree = SumTree(settings.replay_size)
        self._max_priority = 1.0

    def _draw(self, size: int, beta: float) -> tuple[np.ndarray, np.ndarray]:
        leaves = self._tree.find((np.arange(size) + self._rng.random(size)) / size)
        rows = self._start + (leaves - self._start) % self._settings.replay_size
        # (N * P(i)) ** -beta over its largest value in the batch; N and the total cancel.
        masses = self._tree.leaves[leaves]
        return rows, ((masses.min() / masses) ** beta).astype(np.float32)

    def update_priorities(self, rows: np.ndarray, errors: np.ndarray) -> None:
        if not (own := ~is_recorded(rows)).any():
            return
        rows, errors = rows[own], errors[own]
        priorities = np.abs(errors).astype(np.float64) + _PRIORITY_FLOOR
        self._max_priority = max(self._max_priority, float(priorities.max()))
        self._tree.set(
            rows % self._settings.replay_size, _mass(priorities, self._settings.per_alpha)
        )

    def get_state(self) -> dict[str, Any]:
        masses = self._tree.leaves[: self._end].astype(np.float32)
        return super().get_state() | {"masses": masses, "max_priority": self._max_priority}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._max_priority = state["max_priority"]
        self._tree.set(np.arange(len(state["masses"])), state["masses"])

    def _admit(self, end: int) -> None:
        rows = np.arange(max(self._end, end - self._settings.replay_size), end)
        masses = self._is_step(rows) * _mass(np.array(self._max_priority), self._settings.per_alpha)
        self._tree.set(rows % self._settings.replay_size, masses)
        super()._admit(end)


def priority_masses(errors: np.ndarray, alpha: float) -> np.ndarray:
    return _mass(np.abs(errors).astype(np.float64) + _PRIORITY_FLOOR, alpha)


def _mass(priorities: np.ndarray, alpha: float) -> np.ndarray:
    # Rounded to float32, so that a checkpoint holds them exactly in half the bytes.
    return np.asarray(priorities**alpha, np.float32)
