"""Two ways to hold a ring of frames: as one array, or each compressed on its own."""

from typing import Any

import lz4.block
import numpy as np


class RawFrames:
    def __init__(self, capacity: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._frames = np.zeros((capacity, *shape), dtype)

    def put(self, slots: np.ndarray, frames: np.ndarray) -> None:
        self._frames[slots] = frames

    def take(self, slots: np.ndarray) -> np.ndarray:
        return self._frames.take(slots, axis=0)


class CompressedFrames:
    def __init__(self, capacity: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._blocks = [b""] * capacity
        self._shape, self._dtype = shape, dtype

    def put(self, slots: np.ndarray, frames: np.ndarray) -> None:
        for slot, frame in zip(slots.tolist(), frames, strict=True):
            self._blocks[slot] = lz4.block.compress(frame.tobytes())

    def take(self, slots: np.ndarray) -> np.ndarray:
        blocks = map(self._blocks.__getitem__, slots.ravel().tolist())
        data = b"".join(map(lz4.block.decompress, blocks))
        return np.frombuffer(data, self._dtype).reshape(*slots.shape, *self._shape)
