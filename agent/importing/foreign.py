"""Another trainer's file as named arrays, with whatever else it says of its network."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from settings import UsageError
from utils.checkpoints import foreign_checkpoint, keras_file
from utils.checkpoints.keras_file import KerasFile, KerasLayer
from utils.checkpoints.saver import read_tensors
from utils.cli import console
from utils.system.tensorflow_loader import load_tensorflow, without_chatter

_ACTIVATION_LAYERS = ("activation", "relu", "elu", "softmax")
# Layers without weights that change what the network computes, and that we do not have.
_MISSING = re.compile(r"(global)?(max|average)pool.*|leakyrelu|zeropadding.*|cropping.*")
_PASS_THROUGH = re.compile(r".*dropout.*|flatten|reshape|gaussiannoise")
_JOINS = ("add", "subtract", "merge")  # As of dueling streams.
_HARMLESS = re.compile("|".join(("input.*", "permute", *_JOINS)))
_PLAIN_ACTIVATION = dict(negative_slope=0, max_value=None, threshold=0, alpha=1)
_TF2_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


@dataclass(frozen=True)
class Foreign:
    path: Path
    variables: dict[str, np.ndarray]  # In the order in which the layers were probably made.
    # By layer, the stride, padding and activation that a Keras model file gives.
    described: dict[str, dict[str, Any]] = field(default_factory=dict)
    orders: dict[str, Any] = field(default_factory=dict)  # Fields of a Profile that it settles.
    # By layer, the layers with weights whose outputs reach it, where a Keras model file says.
    upstream: dict[str, set[str]] = field(default_factory=dict)


def read(path: Path) -> Foreign:
    load_tensorflow(onednn=False)
    if found := keras_file.find(path):
        return _from_keras(found, keras_file.read(found))
    prefix, checkpoint = foreign_checkpoint.read_files(path)
    try:
        with without_chatter():
            variables = read_tensors(checkpoint)
    except UsageError:
        raise UsageError(f"--checkpoint: {prefix} is damaged or incomplete") from None
    return Foreign(
        prefix, dict(_plain(name, variables[name]) for name in sorted(variables, key=_natural))
    )


def _plain(name: str, value: np.ndarray) -> tuple[str, np.ndarray]:
    """Without tf.keras's suffix. OpenAI's Baselines give a convolution's bias four axes."""
    is_bias = name.endswith("/b") and value.ndim == 4
    return name.removesuffix(_TF2_SUFFIX), value.ravel() if is_bias else value


def _from_keras(path: Path, file: KerasFile) -> Foreign:
    foreign = Foreign(path, {})
    carries: dict[str, str] = {}  # The layer with weights whose output a layer hands on unchanged.
    for layer in file.layers:
        config = layer.config
        odd = any(config.get(name, usual) != usual for name, usual in _PLAIN_ACTIVATION.items())
        if _MISSING.fullmatch(layer.kind) or len(layer.weights) > 2 or odd:
            raise UsageError(
                f"only plain convolutions and dense layers can be imported: {layer.name}"
            )
        source = carries.get(layer.inputs[0], "") if layer.inputs else ""
        if config:
            feeding = (foreign.upstream.get(name, set()) | {name} for name in layer.inputs)
            foreign.upstream[layer.name] = set().union(*feeding)
        if layer.kind in _JOINS and _skips_a_layer(foreign, layer):
            raise UsageError(f"a residual connection cannot be imported: {layer.name}")
        if layer.weights:
            _add_layer(foreign, layer, file)
            carries[layer.name] = layer.name
        elif layer.kind in _ACTIVATION_LAYERS and source:
            if (activation := config.get("activation", layer.kind)) != "linear":
                foreign.described[source]["activation"] = activation
        elif _PASS_THROUGH.fullmatch(layer.kind):
            carries[layer.name] = source
            if layer.kind == "flatten" and config.get("data_format") == "channels_first":
                foreign.orders["flatten_order"] = "hwc"  # It moves the channels last first.
        elif layer.kind == "lambda" or (config and not _HARMLESS.fullmatch(layer.kind)):
            console.warn(
                f"the code of {layer.name} is not run; if it does more than divide the pixels by "
                "--pixel_divisor or join dueling streams, the outputs will differ"
            )
    if file.backend:
        foreign.orders["flip_kernels"] = file.backend == "theano"
    return foreign


def _skips_a_layer(foreign: Foreign, join: KerasLayer) -> bool:
    """Whether one input has passed through all of another's layers, and then through more."""
    passed = [
        (foreign.upstream.get(name, set()) | {name}) & foreign.described.keys()
        for name in join.inputs
    ]
    return any(one and one < other for one in passed for other in passed)


def _add_layer(foreign: Foreign, layer: KerasLayer, file: KerasFile) -> None:
    (kernel, *bias), config = layer.weights, layer.config
    if kernel.ndim == 4:
        # Keras 1 kept channels-first kernels in Theano's order: filters, channels, rows, columns.
        is_square = kernel.shape[2] == kernel.shape[3]
        fits_bias = bias[0].shape == kernel.shape[:1] if bias else len(kernel) > kernel.shape[3]
        ordering = config.get("dim_ordering", "th" if is_square and fits_bias else "tf")
        if file.version.startswith("1") and ordering == "th":
            kernel = kernel.transpose(2, 3, 1, 0)
            foreign.orders.update(flip_kernels=True, flatten_order="chw")
        elif config.get("data_format") == "channels_first":
            foreign.orders["flatten_order"] = "chw"
    foreign.variables[f"{layer.name}/kernel"] = kernel
    foreign.variables.update({f"{layer.name}/bias": values for values in bias})
    if config:
        strides = set(config.get("strides") or config.get("subsample") or [1])
        padding = config.get("padding") or config.get("border_mode", "valid")
        dilated = set(config.get("dilation_rate", [1])) != {1}
        if len(strides) > 1 or dilated or padding not in ("valid", "same"):
            raise UsageError(f"the strides, dilation or padding of {layer.name} cannot be imported")
        activation = config.get("activation", "linear")
        foreign.described[layer.name] = dict(
            stride=strides.pop(), padding=padding, activation=activation
        )


def _natural(name: str) -> list[str]:
    """TensorFlow numbers what it makes: Variable, Variable_1, ..., Variable_10."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
