"""Sorts a foreign checkpoint's variables into layers, by their shapes and names."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from settings import UsageError

_OPTIMIZER = re.compile(
    r"(.*/)?(RMSProp|Adam|Momentum|Adagrad|Adadelta|beta[12]_power|global_step)(_\d+)?"
)
_KERNEL, _BIAS = r"w|weights?|kernel|matrix", r"b|bias|biases"
_MAX_LAYERS = 7  # Of each kind: their order is found by trying all.


@dataclass(frozen=True, eq=False)
class Weights:
    name: str
    kernel: np.ndarray
    bias: np.ndarray

    @property
    def inputs(self) -> int:
        return int(self.kernel.shape[-2])

    @property
    def units(self) -> int:
        return int(self.kernel.shape[-1])

    def __str__(self) -> str:
        return f"{self.name} {'x'.join(map(str, self.kernel.shape))}"


@dataclass(frozen=True)
class Structure:
    convs: list[Weights]
    hidden: list[Weights]
    output: Weights  # The advantages, if there is a value output.
    value_hidden: Weights | None
    value_output: Weights | None
    ignored: list[str]


def analyse(variables: Mapping[str, np.ndarray], dueling: bool | None) -> Structure:
    """`dueling` is the user's word, for where the names do not say."""
    online = _online(variables)
    layers = _layers(online)
    actors = [layer for layer in layers if re.search("actor|critic|policy", layer.name, re.I)]
    if actors and any(layer.units == 1 for layer in layers):
        raise UsageError(f"this is an actor-critic, not a Q-network: {_listed(actors)}")
    convs = [layer for layer in layers if layer.kernel.ndim == 4]
    dense = [layer for layer in layers if layer.kernel.ndim == 2]
    if not convs or not dense:
        raise UsageError(f"an Atari network needs convolutions and dense layers: {_listed(layers)}")

    value_hidden = None
    value_output = next((layer for layer in dense if layer.units == 1), None)
    if value_output:
        if dueling is False or not (dueling or _is_value(value_output)):
            raise UsageError(
                f"{value_output} has one output; add --dueling if it is a dueling network's value"
            )
        dense.remove(value_output)
        if own := [layer for layer in dense if _is_value(layer)]:
            dense.remove(value_hidden := own[0])
    elif dueling:
        raise UsageError(f"--dueling needs a layer with one output: {_listed(dense)}")

    *hidden, output = _chain(dense)
    if value_hidden and not (hidden and hidden[-1].kernel.shape == value_hidden.kernel.shape):
        raise UsageError(f"the dueling streams differ in shape: {_listed([value_hidden, *hidden])}")
    if value_output and value_output.inputs != output.inputs:
        raise UsageError(f"the dueling streams differ in width: {_listed([value_output, output])}")
    ignored = sorted(variables.keys() - online.keys())
    return Structure(_chain(convs), hidden, output, value_hidden, value_output, ignored)


def _online(variables: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Without optimizer slots, counters and the target network."""
    weights = {
        name: value
        for name, value in variables.items()
        if not _OPTIMIZER.fullmatch(name) and not (value.ndim == 0 and value.dtype.kind in "iu")
    }
    online = {name: value for name, value in weights.items() if "target" not in name.lower()}
    shapes = {value.shape for value in online.values()}
    # What merely has "target" in its name, and copies nothing, has to be accounted for.
    return {n: value for n, value in weights.items() if n in online or value.shape not in shapes}


def _layers(variables: Mapping[str, np.ndarray]) -> list[Weights]:
    """Pairs kernels with biases: `conv1/W` and `conv1/b`, or `W_conv1` and `b_conv1`."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name, value in variables.items():
        role, words = ("bias", _BIAS) if value.ndim == 1 else ("kernel", _KERNEL)
        scope, _, leaf = name.rpartition("/")
        rest, count = re.subn(rf"(?:^|_)(?:{words})(?=$|_|\d)", "", leaf, count=1, flags=re.I)
        if count and value.ndim in (1, 2, 4) and value.dtype.kind == "f":
            found["/".join(filter(None, [scope, rest.strip("_")]))].setdefault(role, name)

    layers, used = [], set()
    for name, parts in found.items():
        if "kernel" not in parts:
            continue
        kernel = variables[parts["kernel"]]
        bias = variables[parts["bias"]] if "bias" in parts else np.zeros(kernel.shape[-1])
        if bias.shape == kernel.shape[-1:] and kernel.size:
            layers.append(Weights(name, kernel.astype(np.float32), bias.astype(np.float32)))
            used |= set(parts.values())
    if unused := sorted(variables.keys() - used):
        raise UsageError(
            "only convolutions and dense layers can be represented; these variables are neither: "
            + _listed(unused)
        )
    if broken := [name for name in used if not np.isfinite(variables[name]).all()]:
        raise UsageError(f"these variables hold NaN or infinity: {_listed(sorted(broken))}")
    return sorted(layers, key=lambda layer: _natural(layer.name))


def _chain(layers: list[Weights]) -> list[Weights]:
    """The order in which each layer's width feeds the next; the names' order settles a tie."""
    if 0 < len(layers) <= _MAX_LAYERS:
        for order in itertools.permutations(layers):
            if all(a.units == b.inputs for a, b in itertools.pairwise(order)):
                return list(order)
    raise UsageError(f"these layers do not form one chain: {_listed(layers)}")


def _is_value(layer: Weights) -> bool:
    return bool(re.search(r"val|(^|[/_])v($|[/_\d])", layer.name.lower().replace("eval", "")))


def _natural(name: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _listed(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))
