"""Every frame once, in a ring of rows that are linked into games.

A row holds a frame and the action, reward and terminal that led to it. It links back to its
game's previous row; a game's first row links to itself. Rows are numbered from 0 for ever and
never change, so a full chunk of them is saved only once. Stacks and n-step windows follow the
links, so they cannot stray into another game or env.

A dataset's episodes are rows too. They have negative numbers and lie beside the ring, so they are
never overwritten. No checkpoint holds them, as a resume reads the dataset again.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np

from agent.action_layout import ActionLayout
from agent.memory.frames import CompressedFrames, RawFrames

NO_ROW = -1
_ONE_NUMBER = ActionLayout.numbered(1)
_CHUNK_BYTES, _MAX_CHUNK_ROWS = 2**25, 2**16

Chunk = dict[str, Any]


def row_type(actions: ActionLayout) -> np.dtype[Any]:
    action = "action", actions.dtype, actions.shape
    return np.dtype([("previous", "<i8"), action, ("reward", "<f4"), ("terminal", "?")])


def bytes_per_row(actions: ActionLayout) -> int:
    """With its forward link, and without its frame."""
    return row_type(actions).itemsize + 8


class FrameStore:
    def __init__(
        self,
        capacity: int,
        num_envs: int,
        frame_stack: int,
        frame_shape: tuple[int, ...],
        frame_dtype: np.dtype[Any],
        compress: bool = False,
        reward_power: float = 1.0,
        actions: ActionLayout = _ONE_NUMBER,
        dataset_rows: int = 0,
    ) -> None:
        self.dataset_rows = np.arange(NO_ROW - dataset_rows, NO_ROW)
        self._dataset_rows_filled = 0
        self._row_type = row_type(actions)
        self.count = 0  # Rows ever appended.
        self._first = 0  # A resume may have more room than the checkpoint has rows.
        self.reward_unit = 1.0  # Rewards are kept as they came, and handed out in this unit.
        self.ordinary_reward = 1.0  # In that unit.
        self._frame_stack, self._reward_power = frame_stack, reward_power
        kind = CompressedFrames if compress else RawFrames
        self._make_frames = functools.partial(kind, shape=frame_shape, dtype=frame_dtype)
        self._allocate(capacity)
        self._newest = np.full(num_envs, NO_ROW)
        frame_bytes = math.prod(frame_shape) * frame_dtype.itemsize
        self._chunk_rows = min(max(1, _CHUNK_BYTES // frame_bytes), _MAX_CHUNK_ROWS)

    @property
    def oldest(self) -> int:
        return max(self._first, self.count - self.capacity)

    @property
    def newest(self) -> np.ndarray:
        """Each env's latest row."""
        return self._newest.copy()

    def begin(self, envs: np.ndarray, frames: np.ndarray) -> None:
        """Starts a new game in each of `envs`."""
        records = np.zeros(len(envs), self._row_type)
        records["previous"] = self.count + np.arange(len(envs))
        self._newest[envs] = self._append(records, frames)

    def extend(
        self, actions: np.ndarray, rewards: np.ndarray, terminals: np.ndarray, frames: np.ndarray
    ) -> np.ndarray:
        """Adds one step to every env's game and returns the new rows."""
        records = np.empty(len(frames), self._row_type)
        records["previous"], records["action"] = self._newest, actions
        records["reward"], records["terminal"] = rewards, terminals
        self._newest = self._append(records, frames)
        return self._newest.copy()

    def add_recorded(
        self, actions: np.ndarray, rewards: np.ndarray, terminals: np.ndarray, frames: np.ndarray
    ) -> None:
        """Adds a whole episode of the dataset, whose first frame precedes its steps."""
        rows = self.dataset_rows[self._dataset_rows_filled :][: len(frames)]
        self._dataset_rows_filled += len(rows)
        records = np.zeros(len(rows), self._row_type)
        records["previous"] = np.maximum(rows - 1, rows[0])
        steps = records[1:]
        steps["action"], steps["reward"], steps["terminal"] = actions, rewards, terminals
        self._rows[rows], self._following[rows[:-1]] = records, rows[1:]
        self._frames.put(rows, frames)

    @functools.cached_property
    def dataset_steps(self) -> np.ndarray:
        """Its rows that are transitions, in order. Read it only once the dataset is loaded."""
        return np.asarray(self.dataset_rows[~self.is_first(self.dataset_rows)])

    def raw_rewards(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._rows["reward"][self._slots(rows)])

    def records(self, rows: np.ndarray) -> np.ndarray:
        records = np.asarray(self._rows.take(self._slots(rows)))
        records["reward"] /= self.reward_unit
        if self._reward_power < 1:  # A large reward counts for more, but does not swamp the rest.
            rewards = records["reward"]
            records["reward"] = np.sign(rewards) * abs(rewards) ** self._reward_power
        return records

    def previous(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self._rows["previous"][self._slots(rows)])

    def is_first(self, rows: np.ndarray) -> np.ndarray:
        """Whether each row begins a game."""
        return np.asarray(self.previous(rows) == rows)

    def following(self, rows: np.ndarray) -> np.ndarray:
        """Each row's next in its game, or NO_ROW."""
        return np.asarray(self._following[self._slots(rows)])

    def frames(self, rows: np.ndarray) -> np.ndarray:
        return self._frames.take(self._slots(rows))

    def states(self, rows: np.ndarray) -> np.ndarray:
        """The stacks that end at `rows`, oldest frame first along the last axis."""
        history = [rows]
        for _ in range(self._frame_stack - 1):
            history.insert(0, self.previous(history[0]))
        planes = self.frames(np.array(history))
        if planes.ndim == 5 and planes.shape[-1] == 1 and planes.dtype == np.uint8:
            # OpenCV interleaves grey planes several times faster than NumPy.
            merged = cv2.merge(list(planes.reshape(len(planes), -1, planes.shape[3])))
            return np.reshape(merged, (*planes.shape[1:-1], len(planes)))
        return np.concatenate(list(planes), axis=-1)

    def chunks(self) -> dict[str, Callable[[], Chunk]]:
        """Readers of the live rows, oldest first. A name that recurs needs no new reading."""
        size = self._chunk_rows
        spans = [
            (start, min(start + size, self.count))
            for start in range(self.oldest // size * size, self.count, size)
        ]
        return {f"{a}-{b}": functools.partial(self._read, max(a, self.oldest), b) for a, b in spans}

    def get_state(self) -> dict[str, Any]:
        return {"newest": self._newest.copy(), "capacity": self.capacity}

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk]) -> None:
        if state["capacity"] > self.capacity:  # A smaller budget must not cost the run any rows.
            rows = self.dataset_rows
            recorded = self._rows[rows], self._following[rows], self._frames.take(rows)
            self._allocate(state["capacity"])
            self._rows[rows], self._following[rows] = recorded[:2]
            self._frames.put(rows, recorded[2])
        for index, chunk in enumerate(chunks):
            self.count = chunk["start"]
            self._first = self._first if index else self.count
            self._append(chunk["records"], chunk["frames"])
        self._newest = state["newest"]

    def _allocate(self, capacity: int) -> None:
        size = capacity + len(self.dataset_rows) + 1
        self.capacity, self._frames = capacity, self._make_frames(size)
        self._rows = np.zeros(size, self._row_type)
        self._following = np.full(size, NO_ROW)

    def _slots(self, rows: np.ndarray) -> np.ndarray:
        """A dataset's negative row numbers index the arrays from their ends."""
        slots = rows % self.capacity
        return np.where(is_recorded(rows), rows, slots) if len(self.dataset_rows) else slots

    def _read(self, start: int, end: int) -> Chunk:
        rows = np.arange(start, end)
        records = self._rows.take(rows % self.capacity)
        return {"start": start, "records": records, "frames": self.frames(rows)}

    def _append(self, records: np.ndarray, frames: np.ndarray) -> np.ndarray:
        rows = self.count + np.arange(len(records))
        self.count += len(records)
        slots = rows % self.capacity
        self._rows[slots] = records
        self._frames.put(slots, frames)
        self._following[slots] = NO_ROW
        previous = records["previous"]
        linked = (previous != rows) & (previous >= self.oldest)
        self._following[previous[linked] % self.capacity] = rows[linked]
        return rows


def is_recorded(rows: np.ndarray) -> np.ndarray:
    """Whether each row is of the dataset."""
    return rows < NO_ROW


def rows_per_round(num_envs: int) -> int:
    """At most: each env adds a step, and a first frame if its game ended."""
    return 2 * num_envs
