"""IMPALA's residual torso (Espeholt et al. 2018, figure 3, right)."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from agent.networks.layer_list import Layer
from agent.networks.layers import Layers
from agent.networks.size import Size
from agent.networks.torsos.base import Torso
from utils.system.tensorflow_loader import tf, v1

_STAGES = tuple(Layer(filters, kernel=3, padding="same") for filters in (16, 32, 32))
_BLOCKS = 2


@dataclass(frozen=True)
class Impala(Torso):
    def stem(self, inputs: tf.Tensor, layers: Layers) -> tf.Tensor:
        def conv(name: str, x: tf.Tensor, layer: Layer) -> tf.Tensor:
            with v1.variable_scope(name):
                return layers.conv(x, layer)

        x = inputs
        for number, layer in enumerate(_STAGES, start=1):
            x = tf.nn.max_pool2d(conv(f"stage{number}", x, layer), 3, 2, "SAME")
            for block in range(1, _BLOCKS + 1):
                name = f"stage{number}_block{block}"
                inner = conv(f"{name}a", tf.nn.relu(x), layer)
                x += conv(f"{name}b", tf.nn.relu(inner), layer)
        return tf.nn.relu(x)

    def measure_stem(self, size: Size, layers: Layers) -> Size:
        """Exactly, and without TensorFlow."""
        for layer in _STAGES:
            size = size.after(layer)
            height, width, filters = size.shape
            size = dataclasses.replace(size, shape=(-(height // -2), -(width // -2), filters))
            for _ in range(2 * _BLOCKS):
                size = size.after(layer)
        return size
