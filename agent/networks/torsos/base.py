"""What every torso offers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

from agent.networks.layers import Layers
from agent.networks.size import Size
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class Torso:
    """A plain list of layers. A subclass puts a stem before them, for what a list cannot say."""

    default_layers: ClassVar[str] = "256"  # For --layers.

    @classmethod
    def has_stem(cls) -> bool:
        return cls.stem is not Torso.stem

    def stem(self, inputs: tf.Tensor, layers: Layers) -> tf.Tensor:
        """From a batch of states to features. Give each of `layers` a variable scope of its own."""
        return inputs

    def measure_stem(self, size: Size, layers: Layers) -> Size:
        """`size` after the stem, which is built in a scratch graph. Its arithmetic is estimated."""
        if not self.has_stem():
            return size
        with tf.Graph().as_default(), v1.variable_scope("scratch", use_resource=True):
            shape = tuple(self.stem(v1.placeholder(tf.float32, [None, *size.shape]), layers).shape)
            weights = sum(math.prod(x.shape) for x in v1.trainable_variables())
        outputs, places = math.prod(shape[1:]), math.prod(shape[1:-1])
        return Size(shape[1:], weights, size.activations + outputs, weights * places)
