"""A replay that draws blocks: runs of one env's consecutive steps, which may span games."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.memory.replay import priority_masses
from agent.memory.store import FrameStore
from agent.memory.sum_tree import SumTree

_LEAST_ROWS = 50_000
_NO_PLACE = -1  # That of a dataset's step, which has no priority.


@dataclass(frozen=True)
class BlockSettings:
    replay_size: int
    replay_share: float
    learning_starts: int
    block_steps: int
    num_envs: int
    per: bool
    per_alpha: float
    dataset_share: float = 0.0

    def rows_held(self, steps: int) -> int:
        """The replay grows with the run, as play from long before is too unlike the present."""
        if self.replay_share == 1:
            return self.replay_size
        least = max(_LEAST_ROWS, 2 * self.learning_starts)
        return min(self.replay_size, max(least, int(self.replay_share * steps)))


@dataclass(frozen=True)
class Blocks:
    """All three are [time, block]."""

    rows: np.ndarray  # In the frame store.
    places: np.ndarray  # In this replay, for `update_priorities`.
    weights: np.ndarray  # Importance weights; 1 without priorities.


class BlockReplay:
    """Remembers which row each env's step got in each round, in a ring of rounds.

    It draws from the rounds within the store's last `rows_held` rows, and from at least one
    block's worth. With priorities, a block's chance is the sum of its steps'. With a dataset,
    about `dataset_share` of the blocks are drawn from that, uniformly.
    """

    def __init__(
        self, store: FrameStore, settings: BlockSettings, rng: np.random.Generator
    ) -> None:
        self._store, self._settings, self._rng = store, settings, rng
        rounds = max(settings.block_steps, settings.replay_size // settings.num_envs) + 1
        self._rows = np.zeros((rounds, settings.num_envs), np.int64)
        self._first = self._end = 0  # The rounds held.
        self._tree = SumTree(self._rows.size) if settings.per else None
        self._max_mass = 1.0

    def add_round(self, rows: np.ndarray) -> None:
        if not len(rows):  # A round of learning from the dataset alone.
            return
        self._rows[self._end % len(self._rows)] = rows
        self._set_round_masses(self._end, self._max_mass)
        self._end += 1
        oldest_row = self._store.count - self._settings.rows_held(self._end * len(rows))
        while (
            self._end - self._first > self._settings.block_steps
            and self._rows[self._first % len(self._rows), 0] < oldest_row
        ):
            self._set_round_masses(self._first, 0.0)
            self._first += 1

    def can_sample(self) -> bool:
        return bool(len(self._store.dataset_rows)) or self._has_a_block()

    def sample(self, count: int, newest_of: np.ndarray, beta: float) -> Blocks:
        """The newest block of each env in `newest_of`, and random ones to make up `count`."""
        if not len(self._store.dataset_rows):
            return self._own_blocks(count, newest_of, beta)
        s, steps = self._settings, self._store.dataset_steps
        starts = self._rng.integers(len(steps), size=count)
        rows = steps.take(starts + np.arange(s.block_steps)[:, None], mode="wrap")
        blocks = Blocks(rows, np.full(rows.shape, _NO_PLACE), np.ones(rows.shape, np.float32))
        own = max(len(newest_of), self._rng.binomial(count, 1 - s.dataset_share))
        if own and s.dataset_share < 1 and self._has_a_block():
            for name, values in vars(self._own_blocks(own, newest_of, beta)).items():
                getattr(blocks, name)[:, :own] = values
        return blocks

    def _has_a_block(self) -> bool:
        return self._end - self._first >= self._settings.block_steps

    def _own_blocks(self, count: int, newest_of: np.ndarray, beta: float) -> Blocks:
        length, num_envs = self._settings.block_steps, self._settings.num_envs
        newest, drawn = self._end - length, count - len(newest_of)
        if self._tree:
            rounds, envs = np.divmod(self._tree.find(self._rng.random(drawn)), num_envs)
            rounds = self._first + (rounds - self._first) % len(self._rows)
            starts = (rounds - self._rng.integers(length, size=drawn)).clip(self._first, newest)
        else:
            starts = self._rng.integers(self._first, newest + 1, drawn)
            envs = self._rng.integers(num_envs, size=drawn)
        starts = np.concatenate([np.full(len(newest_of), newest), starts])
        rounds = (starts + np.arange(length)[:, None]) % len(self._rows)
        places = rounds * num_envs + np.concatenate([newest_of, envs])
        weights = np.ones(places.shape, np.float32)
        if self._tree:  # (N * P(block)) ** -beta. The newest blocks were not drawn by priority.
            mean_mass = self._tree.total / ((self._end - self._first) * num_envs)
            masses = self._tree.leaves[places[:, len(newest_of) :]].mean(axis=0)
            weights[:, len(newest_of) :] = (mean_mass / masses) ** beta
        return Blocks(self._rows.take(places), places, weights)

    def update_priorities(self, places: np.ndarray, errors: np.ndarray) -> None:
        if self._tree:
            # A step with no mass has left the replay meanwhile.
            held = (places != _NO_PLACE) & (self._tree.leaves[places] > 0)
            masses = priority_masses(errors, self._settings.per_alpha)
            self._max_mass = max(self._max_mass, float(masses.max()))
            self._tree.set(places[held], masses[held])

    def get_state(self) -> dict[str, Any]:
        rows = self._rows[: self._end]
        state = {"rows": rows.copy(), "first": self._first, "end": self._end}
        if self._tree:
            masses = self._tree.leaves[: rows.size].astype(np.float32)
            state |= {"masses": masses, "max_mass": self._max_mass}
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        self._rows[: len(state["rows"])] = state["rows"]
        self._first, self._end = state["first"], state["end"]
        if self._tree:
            self._max_mass = state["max_mass"]
            self._tree.set(np.arange(len(state["masses"])), state["masses"])

    def _set_round_masses(self, number: int, mass: float) -> None:
        if self._tree:
            count = self._settings.num_envs
            first_place = number % len(self._rows) * count
            self._tree.set(first_place + np.arange(count), np.full(count, mass))
