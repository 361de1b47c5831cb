"""The acting graph with its weights as constants, for export."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.action_layout import ActionLayout, ActionPart
from agent.networks.acting import ActingGraph
from agent.networks.distributions import distribution
from agent.states import Layout
from settings import Settings, UsageError
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class FrozenGraph:
    graph: tf.Graph
    inputs: dict[str, tf.Tensor]
    outputs: dict[str, tf.Tensor]


def freeze(
    settings: Settings,
    layout: Layout,
    actions: ActionLayout,
    weights: Mapping[str, np.ndarray],
) -> FrozenGraph:
    def constant(name: str, shape: Any, **_: Any) -> tf.Tensor:
        if name not in weights or weights[name].shape != tuple(shape):
            raise UsageError(f"the weights do not fit settings.json's layers: see {name}")
        return tf.constant(weights[name])

    with tf.Graph().as_default() as graph:
        with v1.variable_scope("", custom_getter=constant):
            acting = ActingGraph.alone(settings, layout, actions)
        prediction = acting.prediction
        policy = distribution(actions, prediction.q, acting.head.is_squashed)
        vectors, outputs = policy.mode(), {}
        if actions.is_numbered:
            outputs["q_values"] = prediction.q
            vectors = tf.gather(actions.as_vectors(range(actions.num_outputs)), vectors)
        for part, place in actions.columns():
            name = re.sub(r"\W", "_", part.name, flags=re.ASCII)
            while name in outputs:
                name += "_"
            outputs[name] = _decode(part, vectors[:, place])
        outputs |= {"next_hidden_state": prediction.hidden, "value": prediction.value}
        if acting.head.is_policy and actions.choices:
            outputs["probabilities"] = policy.probabilities()
        outputs = {name: tf.identity(x, name) for name, x in outputs.items() if x is not None}
    return FrozenGraph(graph, acting.states.parts, outputs)


def _decode(part: ActionPart, columns: tf.Tensor) -> tf.Tensor:
    """`ActionPart.decode` in the graph, for a batch. Whole numbers are int64."""
    if part.is_discrete:
        values = tf.cast(columns, tf.int64) + part.bounds[0]
    else:
        (centre, radius), (low, high) = part.scaling, part.bounds
        values = tf.cast(columns, tf.float64) * radius + centre
        # Not `clip_by_value`: ONNX's converter would take the bounds through float32.
        values = tf.where(values < low, low, tf.where(values > high, high, values))
        is_float = part.dtype.startswith("float")
        values = tf.cast(values, part.dtype) if is_float else tf.cast(tf.round(values), tf.int64)
    return tf.reshape(values, [-1, *part.shape])
