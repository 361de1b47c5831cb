"""The settings under which a foreign network fits its env's frames and actions."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

from agent.importing.profiles import Profile
from agent.importing.structure import Structure
from agent.networks.layer_list import Layer, parse_layers
from settings import Settings, UsageError

Layers = tuple[Layer, ...]
# Before 2017, Gym's Breakout also had RIGHTFIRE and LEFTFIRE.
_OLD_BREAKOUT = "--full_action_space --actions=0,1,3,4,11,12"


@dataclass(frozen=True)
class Hints:
    """What the user has said about the network, where its shapes allow several readings."""

    layers: str | None = None
    head: str | None = None
    atoms: int | None = None
    quantiles: int = Settings.quantiles


def fit_frames(
    structure: Structure,
    profile: Profile,
    hints: Hints,
    frame: tuple[int, ...],
) -> tuple[dict[str, Any], bool]:
    """The settings, and whether each dueling stream reads only half of the last filters.

    Unless it is stated, the padding is whichever makes the convolutions fit the next layer.
    """
    candidates = _candidates(structure, profile, hints)
    convs, first = structure.convs, structure.first_dense
    if convs and len(frame) != 3:
        raise UsageError(f"{convs[0]} is a convolution, and this env gives vectors; check --env")
    taken, each = (convs[0].inputs, frame[-1]) if convs else (first.inputs, math.prod(frame))
    if taken % each:
        raise UsageError(
            f"{convs[0] if convs else first} does not take frames of "
            f"{'x'.join(map(str, frame))}; check --env, --grey and --frame_size"
        )
    shares = (1, 2) if structure.value_output and convs else (1,)
    for share in shares:
        for layers in candidates:
            if not convs or _flattened(layers, frame) == first.inputs * share:
                text = " ".join(map(str, layers))
                return {"layers": text, "frame_stack": taken // each}, share == 2
    sizes = [
        side
        for side in range(8, 257)
        if any(_flattened(x, (side, side)) == first.inputs * s for x in candidates for s in shares)
    ]
    near = min(sizes, key=lambda side: (side % 4 > 0, abs(side - 84)), default=None)
    raise UsageError(
        f"{' '.join(map(str, candidates[0]))} on {frame[0]}x{frame[1]} frames cannot feed {first}; "
        "give the real strides and padding in --layers, or the real --frame_size"
        + f", such as --frame_size={near}" * bool(near)
        + "; a network with pooling layers cannot be imported"
    )


def fit_actions(
    structure: Structure, profile: Profile, hints: Hints, action_sets: dict[bool, tuple[str, ...]]
) -> dict[str, Any]:
    """The head and the action set. `action_sets` holds the names by --full_action_space."""
    head, outputs = hints.head, structure.output.units
    c51 = hints.atoms or profile.c51_atoms or Settings.atoms
    sizes = {"policy": 1} if structure.is_actor else dict(scalar=1, c51=c51, qr=hints.quantiles)
    if head and (head not in sizes or (sizes[head] > 1 and structure.value_output)):
        raise UsageError(f"--head={head} cannot be imported for this network")
    for name in [head] if head else list(sizes)[: 2 if profile.c51_atoms else 1]:
        for full, actions in action_sets.items():
            if outputs == len(actions) * sizes[name]:
                return {"head": name, "full_action_space": full}

    names = next(iter(action_sets.values()))
    if outputs < len(names):
        numbered = ", ".join(f"{number} {name}" for number, name in enumerate(names[:18]))
        way = f"say which it uses with --actions=A,B,... (in order: {numbered})"
    elif outputs == len(names) + 1 and not structure.value_output:
        way = "add --dueling if the first is the value, as in keras-rl"
    elif (outputs, len(names)) == (6, 4):
        way = f"for old Gym's Breakout add {_OLD_BREAKOUT}"
    else:
        way = "give --head for a distributional agent"
    raise UsageError(
        f"{structure.output.name} has {outputs} outputs, but the game has {len(names)} actions; "
        f"check --env, or {way}"
    )


def _candidates(structure: Structure, profile: Profile, hints: Hints) -> list[Layers]:
    if odd := [str(c) for c in structure.convs if c.kernel.shape[0] != c.kernel.shape[1]]:
        raise UsageError(f"only square kernels can be represented: {', '.join(odd)}")
    if not (weights := [*structure.convs, *structure.hidden]):
        raise UsageError(f"a network needs a hidden layer, and this is only {structure.output}")
    strides = [*profile.strides, *[1] * len(weights)]

    def candidate(padding: str) -> Layers:
        usual = [
            Layer(x.units, len(x.kernel), stride, padding) if x.kernel.ndim == 4 else Layer(x.units)
            for x, stride in zip(weights, strides, strict=False)
        ]
        pairs = zip(usual, weights, strict=True)
        return tuple(
            dataclasses.replace(x, activation="linear") if own.name in structure.linear else x
            for x, own in pairs
        )

    candidates = [candidate("valid"), candidate("same")]
    if hints.layers:
        layers = parse_layers(hints.layers)
        if [(x.units, x.kernel) for x in layers] != [(x.units, x.kernel) for x in candidates[0]]:
            shapes = " ".join(map(str, candidates[0]))
            raise UsageError(f"--layers does not fit the weights, which are {shapes}")
        return [layers]
    return candidates


def _flattened(layers: Layers, frame: tuple[int, ...]) -> int:
    convs = [layer for layer in layers if layer.kernel]
    sides = (functools.reduce(lambda n, x: max(0, x.output_side(n)), convs, n) for n in frame[:2])
    return math.prod(sides) * convs[-1].units
