"""The notation of --layers, such as `32@8x8/4 512`."""

import re
from dataclasses import dataclass

from settings import UsageError

ACTIVATIONS = ("relu", "elu", "tanh", "linear")


@dataclass(frozen=True)
class Layer:
    """A convolution with `units` filters or, where `kernel` is 0, a dense layer."""

    units: int
    kernel: int = 0
    stride: int = 1
    padding: str = "valid"
    activation: str = "relu"

    @property
    def kind(self) -> str:
        """Also the stem of its variables' names in a checkpoint."""
        return "conv" if self.kernel else "dense"

    def output_side(self, side: int) -> int:
        return -((side if self.padding == "same" else side - self.kernel + 1) // -self.stride)

    def __str__(self) -> str:
        window = f"@{self.kernel}x{self.kernel}/{self.stride}" if self.kernel else ""
        extras = [word for word in (self.padding, self.activation) if word not in ("valid", "relu")]
        return ":".join([f"{self.units}{window}", *extras])


_LAYER = re.compile(
    r"([1-9]\d{0,3})(?:@([1-9]\d?)x\2/([1-9]\d?)(?::(same|valid))?)?"
    rf"(?::({'|'.join(ACTIVATIONS)}))?"
)


def parse_layers(text: str) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for word in text.lower().replace(",", " ").split():
        match = _LAYER.fullmatch(word)
        if not match:
            raise UsageError(
                f"--layers: {word!r} is neither a convolution like 32@8x8/4:same:relu nor a dense "
                "layer like 512:relu (at most 9999 units)"
            )
        units, kernel, stride, padding, activation = match.groups()
        if kernel and layers and not layers[-1].kernel:
            raise UsageError(f"--layers: the convolution {word!r} follows a dense layer")
        window = int(kernel or 0), int(stride or 1), padding or "valid"
        layers.append(Layer(int(units), *window, activation or "relu"))
    if not 1 <= len(layers) <= 32:
        raise UsageError("--layers must list 1 to 32 layers")
    return tuple(layers)
