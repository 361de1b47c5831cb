"""Whether a run's network fits its frames, and how much memory it will need. No TensorFlow."""

import dataclasses
import math
from typing import NamedTuple

from agent.envs.base import EnvSpec
from agent.memory import replay, rollout
from agent.memory.store import BYTES_PER_ROW
from settings import Settings, UsageError

MAX_WEIGHTS = 200_000_000
_LIBRARY_BYTES = 600 * 10**6
# Measured frames shrink 3 to 20 times; plan for the low end.
_COMPRESSION_RATIO = 3
# Two training checkpoints with target, average and optimizer slots, and the play weights.
_WEIGHT_COPIES_ON_DISK = 2 * 5 + 11


class NetworkSize(NamedTuple):
    """Up to the last hidden layer; the last two are for one example."""

    weights: int
    activations: int
    multiply_adds: int


def store_capacity(settings: Settings) -> int:
    if settings.uses_replay:
        return replay.store_capacity(settings)
    return rollout.store_capacity(settings)


def store_bytes(settings: Settings, spec: EnvSpec) -> int:
    frame = math.prod(spec.frame_shape) * spec.frame_dtype.itemsize
    if settings.compress_replay:
        frame = (frame // _COMPRESSION_RATIO if spec.is_image else frame) + 64
    return store_capacity(settings) * (frame + BYTES_PER_ROW + 9 * settings.per)


def other_bytes(settings: Settings, spec: EnvSpec) -> int:
    """The libraries; the weights with their copies and slots; a batch's activations."""
    weights, activations, _ = network_size(settings, spec)
    examples = max(settings.batch_size, settings.num_envs)
    atoms = {"scalar": 1, "c51": settings.atoms, "qr": settings.quantiles}
    pairs = atoms.get(settings.head, settings.iqn_samples) ** 2
    return _LIBRARY_BYTES + 4 * (8 * weights + 4 * examples * (activations + pairs))


def memory_bytes(settings: Settings, spec: EnvSpec) -> int:
    return store_bytes(settings, spec) + other_bytes(settings, spec)


def disk_bytes(settings: Settings, spec: EnvSpec) -> int:
    """The replay as saved, and the weights of every checkpoint kept. Videos are not counted."""
    stored = store_bytes(dataclasses.replace(settings, compress_replay=True), spec)
    filled = min(1.0, settings.steps / store_capacity(settings))
    return int(stored * filled) + 4 * _WEIGHT_COPIES_ON_DISK * network_size(settings, spec).weights


def network_size(settings: Settings, spec: EnvSpec) -> NetworkSize:
    shape = spec.state_shape(settings.frame_stack)
    weights, activations, multiply_adds = 0, math.prod(shape), 0
    for layer in settings.layer_list:
        if not layer.kernel:
            inputs = math.prod(shape)
            shape = (layer.units,)
        elif len(shape) != 3:
            raise UsageError(f"{settings.env} has no images to convolve; use --network=mlp")
        else:
            inputs = layer.kernel**2 * shape[2]
            before = f"{shape[0]}x{shape[1]}"
            shape = (layer.output_side(shape[0]), layer.output_side(shape[1]), layer.units)
            if min(shape) < 1:
                raise UsageError(f"the layer {layer} gets only {before} pixels; raise --frame_size")
        weights += inputs * layer.units
        activations += math.prod(shape)
        multiply_adds += inputs * math.prod(shape)
    if weights > MAX_WEIGHTS:
        raise UsageError(f"--layers has {weights:,} weights; the limit is {MAX_WEIGHTS:,}")
    return NetworkSize(weights, activations, multiply_adds)
