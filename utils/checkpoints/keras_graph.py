"""A Keras model's description as a graph of calls, the same for Keras 1, 2 and 3."""

import functools
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from settings import UsageError
from utils.checkpoints.keras_file import KerasFile

_MODELS = ("Sequential", "Functional", "Model")
_KERAS_MODULE = re.compile(r"(tf_)?keras(\..*)?|tensorflow\..*")


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a layer or an op."""

    name: str
    kind: str  # Its class, with its module if that is not Keras's.
    config: dict[str, Any]  # With the keyword arguments of the call.
    arguments: list[Any] = field(default_factory=list)  # Other calls, and constants.
    weights: list[np.ndarray] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} ({self.kind})"


def outputs(file: KerasFile) -> list[Call]:
    """The calls that give the model's outputs. Nested models are written out."""
    if _kind(file.config) not in _MODELS:
        raise UsageError(
            f"{_kind(file.config)} cannot be imported: it is a subclass of Model, so only its code "
            "says what it computes; import the file of its save_weights, with --layers"
        )
    calls = _model(file, file.config, None, "")
    if not all(isinstance(call, Call) for call in calls):
        raise ValueError("An output is not a tensor")
    return calls


def _model(file: KerasFile, model: Any, inputs: list[Any] | None, path: str) -> list[Call]:
    config = model["config"] if isinstance(model["config"], dict) else {"layers": model["config"]}
    layers = {_name(layer): layer for layer in config["layers"]}
    paths = _paths(file, layers, path)

    def called(name: str, arguments: list[Any], keywords: dict[str, Any]) -> list[Call]:
        layer = layers[name]
        if _kind(layer) not in _MODELS:
            weights = _weights(file, paths[name])
            return [Call(name, _kind(layer), layer["config"] | keywords, arguments, weights)]
        if keywords.get("training"):
            raise UsageError(f"{name} cannot be imported: it is called with training=True")
        return _model(file, layer, arguments, paths[name])

    if _kind(model) == "Sequential":
        first = config["layers"][0]["config"]
        shapes = first.get("batch_shape"), first.get("batch_input_shape")
        shape = next(filter(None, shapes), config.get("build_input_shape"))
        x = inputs or [Call("its input", "InputLayer", {"batch_shape": shape})]
        for name in (name for name, layer in layers.items() if _kind(layer) != "InputLayer"):
            x = called(name, x, {})
        return x

    names = [name for name, *_ in _references(config["input_layers"])]
    if inputs is None and len(names) > 1:
        raise UsageError(f"a model with several inputs cannot be imported: {', '.join(names)}")
    given = dict(zip(names, inputs, strict=True)) if inputs else {}

    @functools.cache
    def results(name: str, use: int) -> list[Call]:
        if _kind(layers[name]) == "InputLayer":
            return [given[name]] if given else called(name, [], {})
        nodes = layers[name]["inbound_nodes"]
        if _kind(layers[name]) in _MODELS:  # Versions differ in how they number a model's uses.
            if len(nodes) > 1:
                raise UsageError(f"{name} cannot be imported: it is a model that is used twice")
            use = 0
        arguments, keywords = _arguments(nodes[use])
        # The second operand of an op may be given by keyword.
        arguments += [keywords.pop(key) for key in ("x", "y", "x1", "x2") if key in keywords]
        return called(name, [x for argument in arguments for x in resolved(argument)], keywords)

    def resolved(value: Any) -> list[Any]:
        found = _references(value)
        return [results(name, use)[output] for name, use, output, *_ in found] or [value]

    return resolved(config["output_layers"])


def _arguments(node: Any) -> tuple[list[Any], dict[str, Any]]:
    if isinstance(node, dict):
        return list(node["args"]), dict(node["kwargs"])
    # Before Keras 3, each argument is [layer, use, output, keywords].
    listed = [node] if isinstance(node[0], str) else node
    arguments = [x[2] if x[0] == "_CONSTANT_VALUE" else x[:3] for x in listed]
    return arguments, dict(*listed[0][3:])


def _references(value: Any) -> list[list[Any]]:
    """Each [layer, use, output] within lists and dicts."""
    if isinstance(value, dict):
        if value.get("class_name") == "__keras_tensor__":
            return [value["config"]["keras_history"]]
        value = (
            []
            if "class_name" in value
            else [x for x in value.values() if isinstance(x, (list, dict))]
        )
    if not isinstance(value, list) or not value:
        return []
    return [value] if isinstance(value[0], str) else [x for y in value for x in _references(y)]


def _paths(file: KerasFile, layers: dict[str, Any], model: str) -> dict[str, str]:
    """Where each layer's weights are saved."""
    if not file.by_class:  # Only the outermost layers have groups of their own.
        outermost = model.partition("/")[0]
        return {name: f"{outermost}/{name}" if model else name for name in layers}
    paths, seen = {}, Counter[str]()
    for name, layer in layers.items():
        kind = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", layer["class_name"]).lower()
        paths[name] = f"{model}/layers/{kind}".lstrip("/") + f"_{seen[kind]}" * bool(seen[kind])
        seen[kind] += 1
    return paths


def _weights(file: KerasFile, path: str) -> list[np.ndarray]:
    found = (x for x in file.layers if path in (x.path, x.path.rpartition("/")[0]))
    return [array for layer in found for array in layer.weights]


def _name(layer: Any) -> str:
    return str(layer.get("name") or layer["config"]["name"])


def _kind(layer: Any) -> str:
    module, kind = layer.get("module", "keras"), str(layer["class_name"])
    if kind == "TFOpLambda":  # Keras 2's wrapper of a TensorFlow op.
        return f"tf.{layer['config']['function']}"
    return kind if _KERAS_MODULE.fullmatch(module or "") else f"{module or 'custom'}.{kind}"
