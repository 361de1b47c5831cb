"""A Keras file of weights alone.

It shows which layers there are, but neither their options nor how they are connected. So a layer
that could do several things is refused until a flag says what it does.
"""

import re
from typing import Any

import numpy as np

from agent.importing.keras.layers import IDENTITIES
from agent.importing.pairing import listed
from agent.importing.structure import Structure
from settings import UsageError
from utils.checkpoints.foreign_checkpoint import natural
from utils.checkpoints.keras_file import KerasFile, SavedLayer, stem
from utils.cli import console

_PLAIN = {
    "input", "inputlayer", "sequential", "functional", "dense", "conv2d", "flatten", "reshape",
    "permute", "activation", "relu", *map(str.lower, IDENTITIES),
}  # fmt: skip
_JOINS = ("dueling",), "helps to compute V + A - mean(A), add --dueling"
# For each kind of layer, the flags that say what it does, and how to ask for them.
_VOUCHED = {
    "add": _JOINS, "subtract": _JOINS, "merge": _JOINS,
    "rescaling": (("pixel_divisor",), "divides the pixels, give --pixel_divisor"),
    "elu": (("layers",), "is a plain ELU, give each layer's activation in --layers"),
    "softmax": (("algorithm", "head"), "gives a policy's probabilities, add --algorithm=a2c"),
    "lambda": (
        ("pixel_divisor", "dueling"),
        f"divides the pixels, give --pixel_divisor; if it only {_JOINS[1]}",
    ),
}  # fmt: skip
# Before Keras 3's formats a file has only names. These are the automatic names of other layers.
_OTHERS = re.compile(
    r".*(pool|normalization|padding|cropping|sampling|transpose|depthwise).*|(leaky|p|thresholded)relu"
    r"|multiply|average|maximum|minimum|concatenate|dot|resizing|centercrop|tf\..*(max|relu).*"
)


def check_layers(file: KerasFile) -> None:
    for layer in file.layers:
        is_other = layer.kind not in {"", *_PLAIN, *_VOUCHED} or _OTHERS.fullmatch(_kind(layer))
        if len(layer.weights) > 2 or (is_other and (layer.kind or not layer.weights)):
            raise UsageError(
                f"{layer.name} cannot be imported: from a file of weights alone, only plain "
                "convolutions and dense layers can"
            )


def variables(file: KerasFile) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The kernels and biases, and the fields of a Profile that their shapes settle."""
    found: dict[str, np.ndarray] = {}
    orders: dict[str, Any] = {}
    for layer in _in_order(file):
        kernel, *bias = layer.weights
        if file.is_keras_1 and _is_in_theanos_order(kernel, bias):
            kernel = kernel.transpose(2, 3, 1, 0)
            orders = dict(flip_kernels=True, flatten_order="chw")
        name = layer.path if f"{layer.name}/kernel" in found else layer.name
        found |= {f"{name}/kernel": kernel} | {f"{name}/bias": values for values in bias}
    return found, orders


def check_flags(file: KerasFile, found: Structure, flags: dict[str, Any]) -> None:
    """Refuses what only the user can know, and says what is assumed."""
    bare = [layer for layer in file.layers if not layer.weights]
    asks = [(x.name, *_VOUCHED[_kind(x)]) for x in bare if _kind(x) in _VOUCHED]
    if found.value_output and not found.is_actor:
        asks.append((found.value_output.name, *_JOINS))
    for name, needed, way in asks:
        if not any(flags.get(flag) for flag in needed):
            raise UsageError(
                f"a file of weights alone does not say what {name} does; import the file of the "
                f"whole model, or if it only {way}"
            )
    if unknown := [x.name for x in bare if _kind(x) not in {*_PLAIN, *_VOUCHED}]:
        console.warn(
            f"the file does not say what these layers do, so they are left out: {listed(unknown)}"
        )
    if not flags.get("layers"):
        console.warn(
            "a file of weights alone holds no activations or strides, so those in --layers are "
            "assumed; the file of the whole model, from model.save, holds them"
        )


def _is_in_theanos_order(kernel: np.ndarray, bias: list[np.ndarray]) -> bool:
    """Keras 1 kept channels-first kernels as filters, channels, rows, columns."""
    if kernel.ndim != 4 or kernel.shape[2] != kernel.shape[3]:
        return False
    return bias[0].shape == kernel.shape[:1] if bias else len(kernel) > kernel.shape[3]


def _kind(layer: SavedLayer) -> str:
    return layer.kind or stem(layer.name)


def _in_order(file: KerasFile) -> list[SavedLayer]:
    """Shapes give the order, except among layers of one shape. Keras 3 saves the order within each
    list of layers; across lists, automatic names show which layer was made first."""
    layers = [layer for layer in file.layers if layer.weights]
    square = [x for x in layers if len(set(x.weights[0].shape[-2:])) == 1]
    for layer in square if file.by_class and not file.config else []:
        alike = [x for x in square if x.weights[0].shape[-1:] == layer.weights[0].shape[-1:]]
        if len({x.path.rpartition("/")[0] if x.kind else x.path for x in alike}) > 1:
            if any(stem(x.name) not in _PLAIN for x in alike):
                raise UsageError(
                    f"a file of weights alone does not give the order of "
                    f"{listed(x.name for x in alike)}; import the file of the whole model"
                )
            return sorted(layers, key=lambda x: natural(x.name))
    return layers
