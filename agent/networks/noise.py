"""Randomness for the graph. It is all stateless, because a Saver keeps no random op's state."""

from __future__ import annotations

import zlib

from utils.system.tensorflow_loader import tf


class Noise:
    """Draws that depend only on a seed and on the names they are asked for under."""

    def __init__(self, seed: tf.Tensor | int, path: str = "") -> None:
        self._seed, self._path = seed, path

    def fork(self, name: str) -> Noise:
        return Noise(self._seed, f"{self._path}/{name}")

    def key(self, name: str) -> tf.Tensor:
        stream = zlib.crc32(f"{self._path}/{name}".encode())
        return tf.stack([tf.convert_to_tensor(self._seed, tf.int64), tf.constant(stream, tf.int64)])
