"""A described Keras model as our network: shared layers, at most two streams, and their outputs."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agent.importing import structure
from agent.importing.keras.layers import blaming, trace
from agent.importing.keras.tensors import (
    Features,
    Output,
    Stage,
    Sum,
    Tensor,
    Unread,
    Unsupported,
    squeezed,
)
from agent.importing.pairing import Weights, listed
from agent.importing.structure import Structure
from agent.networks.layer_list import Layer, parse_layers
from settings import UsageError
from utils.checkpoints.keras_graph import Call
from utils.cli import console


@dataclass(frozen=True)
class Model:
    structure: Structure
    stages: list[Stage]  # The hidden layers, without a value stream's own.
    output: Output

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(stage.layer for stage in self.stages)


def read(
    calls: list[Call], frame: tuple[int, ...], flags: dict[str, Any], is_actor: bool | None
) -> Model:
    """`is_actor` is the user's word, for where the model's outputs do not say."""
    dueling = flags.get("dueling")
    tensors = trace(calls, frame, flags.get("pixel_divisor"), bool(dueling))
    with blaming(" with ".join(map(str, calls))):
        *values, output = sorted(map(_as_output, tensors), key=_value_first)
        if [x.sum.offset.size for x in values] not in ([], [1]):
            raise Unsupported("the outputs must be the actions', and at most a value beside them")
        if values and values[0].activation != "linear":
            raise Unsupported(
                f"our value cannot have the {values[0].activation} of {values[0].name}"
            )
        if is_actor is None:
            named = [stage.weights for x in (*values, output) for stage in x.sum.terms]
            squashed = output.activation in ("softmax", "sigmoid")
            is_actor = squashed or (not dueling and structure.is_named_as_actor(named))
        if values and not (is_actor or (dueling and output.activation == "linear")):
            raise UsageError(
                f"{values[0].name} is a second output; add --algorithm=a2c if it is a critic, or "
                "--dueling if the trainer computed Q as V + A - mean(A)"
            )
        stages, found = _network(output.sum, values[0].sum if values else None, is_actor)
        if not stages:
            raise Unsupported("our network needs a hidden layer")
    if not all(np.isfinite(x.kernel).all() and np.isfinite(x.bias).all() for x in found.layers):
        raise UsageError(f"scaling gives NaN or infinity in one of {listed(found.layers)}")
    if flags.get("layers") and parse_layers(flags["layers"]) != tuple(x.layer for x in stages):
        raise UsageError(
            f"--layers does not fit the model, which has {listed(x.layer for x in stages)}"
        )
    return Model(found, stages, output)


def check_output(model: Model, head: str, actions: int) -> None:
    """Our heads apply their own last activation, which has to be the model's."""
    shape = squeezed(model.output.sum.offset.shape)
    name, activation = model.output.name, model.output.activation
    if len(shape) > 1 and shape != (actions, math.prod(shape) // actions):
        raise UsageError(
            f"{name} cannot be imported: its shape {shape} is not a row for each action"
        )
    allowed = {
        "scalar": "relu",
        "policy": "softmax" if shape else "sigmoid",
        "c51": "softmax" if len(shape) == 2 else "linear",
    }
    if activation not in ("linear", allowed.get(head)):
        raise UsageError(f"{name} cannot be imported: --head={head} cannot apply its {activation}")


def check_theano_padding(model: Model) -> None:
    for stage in model.stages:
        layer = stage.layer
        if layer.padding == "same" and (layer.stride > 1 or layer.kernel % 2 == 0):
            raise UsageError(f"{stage.weights.name} cannot be imported: Theano pads it differently")


def for_scaled_pixels(found: Structure, scale: float) -> tuple[Structure, float]:
    """A model that scales its input takes raw pixels. Its factor moves from the first kernels to
    --pixel_divisor, which is returned, so that training goes on with kernels of the usual size."""
    divisor = float(f"{np.clip(1 / (scale or 1), 1e-3, 1e6):.6g}")
    first, *later = *found.convs, *found.hidden
    readers = first, None if later else found.value_hidden

    def scaled(x: Weights) -> Weights:
        return replace(x, kernel=x.kernel * divisor) if x in readers else x

    convs, hidden = ([scaled(x) for x in layers] for layers in (found.convs, found.hidden))
    value_hidden = found.value_hidden and scaled(found.value_hidden)
    return replace(found, convs=convs, hidden=hidden, value_hidden=value_hidden), divisor


def _value_first(x: Output) -> tuple[int, bool]:
    return x.sum.offset.size, x.activation != "linear"


def _as_output(x: Tensor) -> Output:
    if isinstance(x, Output):
        return x
    if isinstance(x, Unread):
        return Output(_dueling_by_lambda(x), "linear", x.name)
    activation = "linear"
    if (
        isinstance(x, Features)
        and x.stage
        and x.stage.layer.activation == "relu"
        and not x.is_scaled
    ):
        stage = replace(x.stage, layer=replace(x.stage.layer, activation="linear"))
        x, activation = replace(x, stage=stage), "relu"
    total = Sum.of(x)
    return Output(total, activation, " with ".join(stage.weights.name for stage in total.terms))


def _dueling_by_lambda(x: Unread) -> Sum:
    stages = sorted(x.stages, key=lambda stage: stage.layer.units)
    if not x.takes_mean or [stage.layer.units for stage in stages[:-1]] not in ([], [1]):
        raise Unsupported(f"the Lambda layer {x.name} does not show that it is V + A - mean(A)")
    console.warn(f"the code of {x.name} is not run; Q is taken to be V + A - mean(A)")
    # In keras-rl, one layer gives the value and then the advantages.
    actions = sum(stage.layer.units for stage in stages) - 1
    join = np.vstack([np.ones(actions), np.eye(actions) - 1 / actions])
    parts = np.split(join, [1]) if stages[1:] else [join]
    return Sum(dict(zip(stages, parts, strict=True)), np.zeros((1, actions)))


def _network(actions: Sum, value: Sum | None, is_actor: bool) -> tuple[list[Stage], Structure]:
    """Tries the model's own streams first, and then one stream that holds them side by side."""
    is_dueling = not is_actor and (len(actions.terms) > 1 or _is_centred(actions, but=1))
    if is_dueling and not value and len(actions.terms) == 2:
        one, many = sorted(actions.terms, key=lambda stage: stage.layer.units)
        advantages, each = Sum({many: actions.terms[many]}, actions.offset), actions.terms[one]
        if _is_centred(advantages) and (each == each[:, :1]).all() and each.ndim == 2:
            actions, value = advantages, Sum({one: each[:, :1]}, actions.offset.mean(keepdims=True))

    sums = [actions, value] if value else [actions]
    ends = list(dict.fromkeys(stage.source for x in sums for stage in x.terms))
    chains = [end.chain() if end else [] for end in ends]
    value_hidden = None
    if value and all(len(x.terms) == 1 for x in sums) and _are_twins(chains):
        stages, value_hidden = chains[0], chains[1][-1].weights
        outputs = [_last_layer(x, [end]) for x, end in zip(sums, ends, strict=True)]
    elif (merged := _side_by_side(chains)) is not None:
        stages, outputs = merged, [_last_layer(x, ends) for x in sums]
    elif value and is_actor:
        critic = listed(stage.weights.name for stage in value.terms)
        console.warn(f"the critic {critic} is a network of its own, so the actor is imported alone")
        return _network(actions, None, is_actor)
    else:
        streams = " and ".join(listed(x.weights.name for x in chain) or "none" for chain in chains)
        raise Unsupported(
            f"its streams differ in depth or activation, or have convolutions: {streams}"
        )

    if is_dueling and not value:  # Any Q is its mean plus what is left, as with plain V + A.
        (q,) = outputs
        outputs.append(Weights(q.name, q.kernel.mean(1, keepdims=True), q.bias.mean(keepdims=True)))
    convs = [stage.weights for stage in stages if stage.layer.kernel]
    hidden = [stage.weights for stage in stages if not stage.layer.kernel]
    value_output = outputs[1] if outputs[1:] else None
    return stages, Structure(convs, hidden, outputs[0], value_hidden, value_output, is_actor)


def _is_centred(x: Sum, but: int = 0) -> bool:
    """Whether it takes away the mean over the actions of all units but the first few."""
    rows = np.vstack([terms.reshape(len(terms), -1) for terms in x.terms.values()])[but:]
    return len(rows) > 0 and bool((abs(rows.sum(axis=1)) <= 1e-9 * abs(rows).sum(axis=1)).all())


def _are_twins(chains: list[list[Stage]]) -> bool:
    """Whether they share all but a last dense layer each, as under --split_streams."""
    if len(chains) != 2 or not all(chains):
        return False
    a, b = (chain[-1] for chain in chains)
    return a.source is b.source and a.layer == b.layer and not a.layer.kernel


def _side_by_side(chains: list[list[Stage]]) -> list[Stage] | None:
    """One chain, whose layers hold the units of all the chains. None if they are too unlike."""
    if len({len(chain) for chain in chains}) > 1:
        return None
    merged, sources = [], [chains[0][0].source] if chains[0] else []
    for level in zip(*chains, strict=True):
        stages = list(dict.fromkeys(level))
        first, name = stages[0], " with ".join(stage.weights.name for stage in stages)
        if stages[1:]:
            if any(x.layer.kernel or x.layer.activation != first.layer.activation for x in stages):
                return None
            kernel = np.hstack([_widened(stage, sources) for stage in stages])
            weights = Weights(name, kernel, np.hstack([stage.weights.bias for stage in stages]))
            first = replace(first, weights=weights, layer=replace(first.layer, units=weights.units))
        merged.append(first)
        sources = list(stages)
    return merged


def _widened(stage: Stage, sources: list[Stage | None]) -> np.ndarray:
    """Its kernel for the outputs of all the `sources`, with zeros for those it does not read."""
    kernel = stage.weights.kernel
    return np.vstack([
        kernel if x is stage.source else np.zeros((x.layer.units if x else 0, kernel.shape[1]))
        for x in sources
    ])  # fmt: skip


def _last_layer(x: Sum, sources: list[Stage | None]) -> Weights:
    """The one dense layer that computes `x` from the outputs of the `sources`."""
    terms = {stage: rows.reshape(len(rows), -1) for stage, rows in x.terms.items()}
    kernel = np.sum([_widened(stage, sources) @ rows for stage, rows in terms.items()], axis=0)
    bias = x.offset.ravel() + sum(stage.weights.bias @ rows for stage, rows in terms.items())
    return Weights(" with ".join(stage.weights.name for stage in terms), kernel, bias)
