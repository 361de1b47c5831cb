"""A foreign network's weights as our variables. Other conventions become changes of a kernel."""

import numpy as np

from agent.importing.pairing import Weights
from agent.importing.profiles import Profile
from agent.importing.structure import Structure


def convert(
    structure: Structure, profile: Profile, frame_stack: int, frame_depth: int
) -> dict[str, np.ndarray]:
    """`profile.value_half` is set only where the dueling streams split the last filters."""
    hidden, output = [*structure.convs, *structure.hidden], structure.output
    names = [
        f"{'conv' if w.kernel.ndim == 4 else 'dense'}{i}" for i, w in enumerate(hidden, start=1)
    ]
    layers: dict[str, Weights | None] = dict(zip(names, hidden, strict=True))
    layers |= {f"value_{names[-1]}": structure.value_hidden, "output": output}
    layers["value_output"] = structure.value_output
    if structure.is_actor and not structure.value_output:  # Its critic starts from nothing.
        layers["value_output"] = Weights("", np.zeros((output.inputs, 1)), np.zeros(1))

    # The layers that read the last map, or with no convolutions, the state.
    first_value = structure.value_hidden if structure.hidden else structure.value_output
    readers = [structure.first_dense, *([first_value] if len(structure.hidden) <= 1 else [])]

    variables: dict[str, np.ndarray] = {}
    for name, weights in layers.items():
        if weights is None:
            continue
        kernel = weights.kernel
        if kernel.ndim == 4 and profile.flip_kernels:
            kernel = kernel[::-1, ::-1]
        if weights in (structure.convs[:1] or readers) and profile.frame_order == "newest":
            by_frame = kernel.reshape(-1, frame_stack, frame_depth, weights.units)
            kernel = by_frame[:, ::-1].reshape(kernel.shape)
        if weights in readers and structure.convs:
            is_value = weights is not structure.first_dense
            kernel = _reading_our_map(kernel, structure.convs[-1].units, profile, is_value)
        variables |= {f"online/{name}/kernel": kernel, f"online/{name}/bias": weights.bias}
    return variables


def _reading_our_map(
    kernel: np.ndarray, filters: int, profile: Profile, is_value: bool
) -> np.ndarray:
    """Ours is flattened by place and then by filter, and both streams read all of it."""
    read, units = filters // 2 if profile.value_half else filters, kernel.shape[-1]
    if profile.flatten_order == "chw":
        by_place = kernel.reshape(read, -1, units).swapaxes(0, 1)
    else:
        by_place = kernel.reshape(-1, read, units)
    if profile.value_half:
        reads_first = is_value == (profile.value_half == "first")
        halves = by_place, np.zeros_like(by_place)
        by_place = np.concatenate(halves if reads_first else halves[::-1], axis=1)
    return by_place.reshape(-1, units)
