"""How much memory and disk a run will need, worked out before anything is built."""

import dataclasses

from agent.algorithms import algorithm_of
from agent.datasets.folder import Dataset
from agent.datasets.loading import bytes_to_read
from agent.envs.base import EnvSpec
from agent.memory.store import bytes_per_row
from agent.networks.network import Blueprint
from agent.networks.size import Size
from settings import Settings, UsageError
from utils.system import machine

_LIBRARY_BYTES, _EMULATOR_BYTES = 900 * 10**6, 2 * 10**6
# With the target, slots and gradients, each of which a save copies several times.
_WEIGHT_COPIES_IN_MEMORY = 20
_PASSES = 4
# Measured frames shrink 3 to 20 times; plan for the low end.
_COMPRESSION_RATIO = 3
# Two training checkpoints with target, average and optimizer slots, and the play weights.
_WEIGHT_COPIES_ON_DISK = 2 * 5 + 11


def store_bytes(settings: Settings, spec: EnvSpec) -> int:
    rows = 0 if settings.offline else algorithm_of(settings).store_capacity(settings)
    return rows * _row_bytes(settings, spec)


def dataset_bytes(settings: Settings, spec: EnvSpec, dataset: Dataset | None) -> int:
    if not dataset:
        return 0
    stored = dataset.rows * (_row_bytes(settings, spec) + 16)
    # Finding the longest episode takes a while, and a huge dataset is refused without it.
    return stored + (stored < machine.available_memory() and bytes_to_read(dataset, spec))


def _row_bytes(settings: Settings, spec: EnvSpec) -> int:
    frame = spec.layout.frame_bytes
    if settings.compress_replay:
        frame = (frame // _COMPRESSION_RATIO if spec.is_image else frame) + 64
    beside = bytes_per_row(spec.action_layout) + 9 * settings.per + 4 * settings.hidden_size
    return frame + beside


def other_bytes(s: Settings, spec: EnvSpec) -> int:
    """All but the replay, at its peak. benchmarks/safety.py compares it with real runs."""
    blueprint, size = Blueprint.of(s), network_size(s, spec)
    atoms = blueprint.head.outputs_per_action
    weights, activations = size.last_inputs * size.shape[-1], size.last_inputs + 2 * size.shape[-1]
    outputs = atoms * (spec.num_actions + 1)
    copies = 1 + (s.dueling or blueprint.head.is_policy) * s.split_streams
    weights = size.weights + (copies - 1) * weights + size.shape[-1] * outputs
    weights *= (1 + s.noisy) * algorithm_of(s).networks

    # A training example keeps its activations, and their gradients, in two or three passes at once.
    floats = size.activations + copies * activations * blueprint.head.stream_passes
    floats += 2 * outputs + 2 * atoms**2 * blueprint.head.distributional
    examples = max(algorithm_of(s).batch_size(s) * algorithm_of(s).networks, s.num_envs)
    # Each env has its stack twice over while a frame is pushed, and again in a save.
    frame = spec.layout.frame_bytes
    envs = s.num_envs * (frame * (5 * s.frame_stack + 4) + _EMULATOR_BYTES * spec.is_image)
    tensors = _WEIGHT_COPIES_IN_MEMORY * weights + _PASSES * examples * floats
    return _LIBRARY_BYTES + envs + 4 * tensors


def memory_bytes(settings: Settings, spec: EnvSpec, dataset: Dataset | None = None) -> int:
    own = store_bytes(settings, spec) + other_bytes(settings, spec)
    return own + dataset_bytes(settings, spec, dataset)


def disk_bytes(settings: Settings, spec: EnvSpec) -> int:
    """The replay as saved, and the weights of every checkpoint kept. Videos are not counted."""
    stored = store_bytes(dataclasses.replace(settings, compress_replay=True), spec)
    filled = min(1.0, settings.steps / algorithm_of(settings).store_capacity(settings))
    return int(stored * filled) + 4 * _WEIGHT_COPIES_ON_DISK * network_size(settings, spec).weights


def network_size(settings: Settings, spec: EnvSpec) -> Size:
    return Blueprint.of(settings).size(spec.state_shape(settings.frame_stack))


def check_memory(settings: Settings, spec: EnvSpec, dataset: Dataset | None = None) -> None:
    needed, store = memory_bytes(settings, spec, dataset), store_bytes(settings, spec)
    available = machine.available_memory()
    if needed <= available:
        return
    compressible = spec.is_image and not settings.compress_replay
    if dataset and (recorded := needed - memory_bytes(settings, spec)) > store:
        raise UsageError(
            f"this run needs {needed / 1e9:,.1f} GB of memory ({recorded / 1e9:,.1f} GB of it for "
            f"the {dataset.steps:,} steps of {dataset.name}) and {available / 1e9:,.1f} GB is "
            f"available; use fewer episodes{' or add --compress_replay' * compressible}"
        )
    if store < needed / 2:
        way_out = "lower --batch_size or use a smaller network"
    else:
        replays = algorithm_of(settings).replays
        way_out = "lower --replay_size" if replays else "lower --num_envs or --rollout_steps"
        way_out += " or add --compress_replay" * compressible
    raise UsageError(
        f"this run needs {needed / 1e9:,.1f} GB of memory ({store / 1e9:,.1f} GB of it "
        f"for the replay) and {available / 1e9:,.1f} GB is available; {way_out}"
    )
