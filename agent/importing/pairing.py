"""Finds the online network's layers among a foreign checkpoint's variables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from settings import UsageError

Variables = Mapping[str, np.ndarray]

_OPTIMIZER = re.compile(
    r"(.*/)?(RMSProp|Adam|Momentum|Adagrad|Adadelta|beta[12]_power|global_step)(_\d+)?"
    r"|optimizer/.*|.*\.OPTIMIZER_SLOT.*"
)
_KERNEL, _BIAS = r"w|weights?|kernel|matrix", r"b|bias|biases"
_UNNAMED = re.compile(r"(.*/)?Variable(_\d+)?")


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


def online_variables(variables: Variables, scope: str) -> dict[str, np.ndarray]:
    """Without optimizer slots, counters, and the copies of targets and workers."""
    weights = {
        name: value
        for name, value in variables.items()
        if name.startswith(scope) and value.ndim and not _OPTIMIZER.fullmatch(name)
    }
    if scope and not weights:
        raise UsageError(
            f"--scope={scope} is not a prefix of any variable's name: {listed(variables)}"
        )
    online = {name: value for name, value in weights.items() if "target" not in name.lower()}
    shapes = {value.shape for value in online.values()}
    # What merely has "target" in its name, and copies nothing, has to be accounted for.
    kept = {n: value for n, value in weights.items() if n in online or value.shape not in shapes}
    return _first_of_twins(_main_scope(kept))


def _main_scope(variables: Variables) -> Variables:
    """Where each scope holds the same network."""
    scopes: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for name, value in variables.items():
        scopes[name.partition("/")[0]][name] = value
    shapes = {tuple(value.shape for value in scope.values()) for scope in scopes.values()}
    if len(scopes) < 2 or len(shapes) > 1 or len(shapes.pop()) <= 2:
        return variables
    for name, scope in scopes.items():
        if re.search("global|main|online|eval", name, re.I):
            return scope
    raise UsageError(f"it holds several networks; pick one with --scope={' or '.join(scopes)}")


def _first_of_twins(variables: Variables) -> dict[str, np.ndarray]:
    """A network built twice with automatic names numbers its second copy on from its first."""
    series: dict[str, list[str]] = defaultdict(list)
    for name in variables:
        series[re.sub(r"_\d+(?=/|$)", "", name)].append(name)
    halves = [(names[: len(names) // 2], names[len(names) // 2 :]) for names in series.values()]
    for first, second in halves:
        if [variables[name].shape for name in first] != [variables[name].shape for name in second]:
            return dict(variables)
    firsts = {name for first, _ in halves for name in first}
    return {name: value for name, value in variables.items() if name in firsts}


def layers_in(variables: Variables) -> list[Weights]:
    layers, used = [], set()
    for name, parts in _by_layer(variables).items():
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
            f"{listed(unused)}; --scope leaves out what is not the network's"
        )
    if broken := [name for name in used if not np.isfinite(variables[name]).all()]:
        raise UsageError(f"these variables hold NaN or infinity: {listed(sorted(broken))}")
    return layers


def _by_layer(variables: Variables) -> dict[str, dict[str, str]]:
    """Pairs kernels with biases: `conv1/W` and `conv1/b`, or `W_conv1` and `b_conv1`. An unnamed
    bias goes to the first unnamed kernel of its width that has none."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    usable = {n: x for n, x in variables.items() if x.ndim in (1, 2, 4) and x.dtype.kind == "f"}
    for name, value in usable.items():
        role, words = ("bias", _BIAS) if value.ndim == 1 else ("kernel", _KERNEL)
        scope, _, leaf = name.rpartition("/")
        rest, count = re.subn(rf"(?:^|_)(?:{words})(?=$|_|\d)", "", leaf, count=1, flags=re.I)
        if count:
            found["/".join(filter(None, [scope, rest.strip("_")]))].setdefault(role, name)
        elif _UNNAMED.fullmatch(name) and role == "kernel":
            found[name][role] = name
    bare = [name for name in found if _UNNAMED.fullmatch(name)]
    for name in (n for n, value in usable.items() if value.ndim == 1 and _UNNAMED.fullmatch(n)):
        if owner := next((n for n in bare if usable[n].shape[-1] == len(usable[name])), None):
            found[owner]["bias"] = name
            bare.remove(owner)
    return found


def listed(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))
