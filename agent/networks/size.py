"""How large a network is, worked out without building it."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

from agent.networks.layer_list import Layer
from settings import UsageError


@dataclass(frozen=True)
class Size:
    """Of the layers so far. All but `weights` are for one example."""

    shape: tuple[int, ...]  # Of the last layer's output.
    weights: int = 0
    activations: int = 0
    multiply_adds: int = 0
    last_inputs: int = 0  # To each unit of the last layer.

    def after(self, layer: Layer) -> Self:
        shape: tuple[int, ...]
        if not layer.kernel:
            inputs, shape = math.prod(self.shape), (layer.units,)
        elif len(self.shape) != 3:
            raise UsageError(f"the layer {layer} has no images to convolve; use --network=mlp")
        else:
            height, width, channels = self.shape
            inputs = layer.kernel**2 * channels
            shape = (layer.output_side(height), layer.output_side(width), layer.units)
            if min(shape) < 1:
                raise UsageError(
                    f"the layer {layer} gets only {height}x{width} pixels; raise --frame_size"
                )
        return type(self)(
            shape,
            self.weights + inputs * layer.units,
            self.activations + math.prod(shape),
            self.multiply_adds + inputs * math.prod(shape),
            inputs,
        )

    def plus(self, branch: Self) -> Self:
        """With the costs of a branch beside these layers."""
        return dataclasses.replace(
            self,
            weights=self.weights + branch.weights,
            activations=self.activations + branch.activations,
            multiply_adds=self.multiply_adds + branch.multiply_adds,
        )
