"""What every torso offers."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.layers import Layers
from agent.networks.size import Size
from utils.system.tensorflow_loader import tf


@dataclass(frozen=True)
class Torso:
    """A plain list of layers. A subclass puts a stem before them, for what a list cannot say."""

    layers: str  # The default for --layers.

    @property
    def has_stem(self) -> bool:
        return type(self).stem is not Torso.stem

    def stem(self, inputs: tf.Tensor, layers: Layers) -> tf.Tensor:
        return inputs

    def measure_stem(self, size: Size) -> Size:
        """`size` after the stem, worked out without building it."""
        return size
