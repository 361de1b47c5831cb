"""A foreign network as our settings and our variables."""

import dataclasses
from typing import Any

import numpy as np

from agent.importing.profiles import Profile
from agent.importing.structure import Structure, Weights
from agent.networks.layer_list import Layer, parse_layers
from settings import Settings, UsageError


@dataclasses.dataclass(frozen=True)
class Hints:
    """What the user has said about the network, where its shapes allow several readings."""

    layers: str | None = None
    frame_size: int = Settings.frame_size
    grey: str | None = None
    head: str | None = None
    atoms: int | None = None
    quantiles: int = Settings.quantiles
    full_action_space: bool | None = None


def network_settings(structure: Structure, profile: Profile, hints: Hints) -> dict[str, Any]:
    """What the shapes tell. Padding is whichever makes the convolutions fit the next layer."""
    if odd := [str(c) for c in structure.convs if c.kernel.shape[0] != c.kernel.shape[1]]:
        raise UsageError(f"only square kernels can be represented: {', '.join(odd)}")
    strides = [*profile.strides, *[1] * len(structure.convs)]
    dense = [Layer(weights.units) for weights in structure.hidden]

    def candidate(padding: str) -> tuple[Layer, ...]:
        pairs = zip(structure.convs, strides, strict=False)
        return (*(Layer(c.units, len(c.kernel), stride, padding) for c, stride in pairs), *dense)

    candidates = [candidate("valid"), candidate("same")]
    if hints.layers:
        layers = parse_layers(hints.layers)
        if [(x.units, x.kernel) for x in layers] != [(x.units, x.kernel) for x in candidates[0]]:
            raise UsageError(f"--layers does not fit the weights, which are {_text(candidates[0])}")
        candidates = [layers]
    size, first = hints.frame_size, _first_dense(structure)
    for layers in candidates:
        side = size
        for layer in layers[: len(structure.convs)]:
            side = max(0, layer.output_side(side))
        if side * side * structure.convs[-1].units == first.inputs:
            break
    else:
        raise UsageError(
            f"{_text(candidates[0])} on {size}x{size} frames cannot feed {first}; give the real "
            "strides and padding in --layers, or the real --frame_size"
        )
    channels = 3 if hints.grey == "none" else 1
    return {
        "layers": _text(layers),
        "frame_stack": structure.convs[0].inputs // channels,
        "dueling": structure.value_output is not None,
        "split_streams": structure.value_hidden is not None,
        "layer_norm": "none",
        "noisy": False,
        "shared_bias": False,
        "center_frames": False,
        "frame_differences": False,
        "pooled_filters": 0,
    }


def output_settings(
    structure: Structure, profile: Profile, hints: Hints, minimal_actions: int, full_actions: int
) -> dict[str, Any]:
    """The head and action set under which the output layer fits the game."""
    head, outputs = hints.head, structure.output.units
    sizes = {
        "scalar": 1,
        "c51": hints.atoms or profile.c51_atoms or Settings.atoms,
        "qr": hints.quantiles,
    }
    if head and (head not in sizes or (head != "scalar" and structure.value_output)):
        raise UsageError(f"--head={head} cannot be imported for this network")
    heads = [head] if head else ["scalar", "c51"] if profile.c51_atoms else ["scalar"]
    for name in heads:
        for full, actions in ((False, minimal_actions), (True, full_actions)):
            if outputs == actions * sizes[name] and hints.full_action_space in (None, full):
                return {"head": name, "full_action_space": full}
    raise UsageError(
        f"{structure.output.name} has {outputs} outputs, but the game has {minimal_actions} "
        f"actions ({full_actions} in the full set); check --env, or give --head for a "
        "distributional agent"
    )


def convert(structure: Structure, profile: Profile, frame_stack: int) -> dict[str, np.ndarray]:
    """Our variables by name. Other frame and flatten orders become permutations of a kernel."""
    hidden = [*structure.convs, *structure.hidden]
    names = [
        f"{'conv' if w.kernel.ndim == 4 else 'dense'}{i}" for i, w in enumerate(hidden, start=1)
    ]
    layers: dict[str, Weights | None] = dict(zip(names, hidden, strict=True))
    layers |= {f"value_{names[-1]}": structure.value_hidden, "output": structure.output}
    layers["value_output"] = structure.value_output

    first = _first_dense(structure)
    after_flatten = [first]
    if first is structure.output and structure.value_output:
        after_flatten.append(structure.value_output)
    elif len(structure.hidden) == 1 and structure.value_hidden:
        after_flatten.append(structure.value_hidden)

    variables: dict[str, np.ndarray] = {}
    for name, weights in layers.items():
        if weights is None:
            continue
        kernel = weights.kernel
        if weights is structure.convs[0] and profile.frame_order == "newest":
            frames = np.split(kernel, frame_stack, axis=2)
            kernel = np.concatenate(frames[::-1], axis=2)
        if weights in after_flatten and profile.flatten_order == "chw":
            by_filter = kernel.reshape(structure.convs[-1].units, -1, weights.units)
            kernel = by_filter.swapaxes(0, 1).reshape(kernel.shape)
        variables |= {f"online/{name}/kernel": kernel, f"online/{name}/bias": weights.bias}
    return variables


def with_orders(profile: Profile, frame_order: str | None, flatten_order: str | None) -> Profile:
    return dataclasses.replace(
        profile,
        frame_order=frame_order or profile.frame_order,
        flatten_order=flatten_order or profile.flatten_order,
    )


def _first_dense(structure: Structure) -> Weights:
    return structure.hidden[0] if structure.hidden else structure.output


def _text(layers: tuple[Layer, ...]) -> str:
    return " ".join(map(str, layers))
