"""Another trainer's file as named arrays, with whatever else it says of its network."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from agent.importing.keras import weights as keras_weights
from settings import UsageError
from utils.checkpoints import foreign_checkpoint, keras_file, keras_graph
from utils.checkpoints.foreign_checkpoint import natural
from utils.checkpoints.keras_file import KerasFile
from utils.checkpoints.keras_graph import Call
from utils.checkpoints.saver import read_tensors
from utils.system.tensorflow_loader import load_tensorflow, without_chatter

_TF2_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"


@dataclass(frozen=True)
class Foreign:
    path: Path
    variables: dict[str, np.ndarray]  # In the order in which the layers were probably made.
    orders: dict[str, Any] = field(default_factory=dict)  # Fields of a Profile that it settles.
    keras: KerasFile | None = None
    # Where a Keras file describes its model, these say how its layers are joined.
    outputs: list[Call] = field(default_factory=list)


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
        prefix, dict(_plain(name, variables[name]) for name in sorted(variables, key=natural))
    )


def _plain(name: str, value: np.ndarray) -> tuple[str, np.ndarray]:
    """Without tf.keras's suffix. OpenAI's Baselines give a convolution's bias four axes."""
    is_bias = name.endswith("/b") and value.ndim == 4
    return name.removesuffix(_TF2_SUFFIX), value.ravel() if is_bias else value


def _from_keras(path: Path, file: KerasFile) -> Foreign:
    if file.config is None:
        keras_weights.check_layers(file)
    variables, orders = keras_weights.variables(file)
    try:
        outputs = [] if file.config is None else keras_graph.outputs(file)
    except keras_file.MALFORMED as error:
        raise UsageError(f"--checkpoint: the model's description in {path} is damaged") from error
    if outputs:  # Keras 1's channels-first order was Theano's.
        orders = {"flip_kernels": '"dim_ordering": "th"' in json.dumps(file.config)}
    if file.backend:
        orders["flip_kernels"] = file.backend == "theano"
    return Foreign(path, variables, orders, file, outputs)
