"""The acting graph with its weights as constants, for export."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.networks.acting import ActingGraph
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
    actions: np.ndarray,
    weights: Mapping[str, np.ndarray],
) -> FrozenGraph:
    """`actions` holds the env's own value for each of the network's outputs."""

    def constant(name: str, shape: Any, **_: Any) -> tf.Tensor:
        if name not in weights or weights[name].shape != tuple(shape):
            raise UsageError(f"the weights do not fit settings.json's layers: see {name}")
        return tf.constant(weights[name])

    with tf.Graph().as_default() as graph:
        with v1.variable_scope("", custom_getter=constant):
            acting = ActingGraph.alone(settings, layout, len(actions))
        q = tf.identity(acting.prediction.q, "q_values")
        outputs = {"q_values": q, "action": tf.gather(actions, tf.argmax(q, axis=1), name="action")}
        more = {"next_hidden_state": acting.prediction.hidden, "value": acting.prediction.value}
        if acting.prediction.value is not None:
            more["probabilities"] = tf.nn.softmax(q)
        outputs |= {name: tf.identity(x, name) for name, x in more.items() if x is not None}
    return FrozenGraph(graph, acting.states.parts, outputs)
