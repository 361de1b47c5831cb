"""Writes each traced update to TensorBoard, a Chrome timeline and a table of the costliest ops."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from utils.system.tensorflow_loader import tf, v1, without_chatter
from utils.utility import Utility

_OPS_LISTED = 25


class Traces(Hook):
    def __init__(self, utility: Utility, graph: tf.Graph) -> None:
        self._utility, self._graph = utility, graph

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer = writer

    def after_round(self, record: Round) -> None:
        for update, metadata in record.traces:
            name = f"update-{update:09d}"
            self._writer.add_run_metadata(metadata, name, record.after.step)
            # Timeline edits the statistics that it is given, so the table comes first.
            table = "\n".join(_costliest_ops(self._graph, metadata)) + "\n"
            self._utility.write_trace(f"{name}-ops.txt", table)
            self._utility.write_trace(f"{name}-timeline.json", _timeline(metadata))


def _timeline(metadata: v1.RunMetadata) -> str:
    from tensorflow.python.client.timeline import Timeline

    return str(Timeline(metadata.step_stats).generate_chrome_trace_format(show_memory=True))


def _costliest_ops(graph: tf.Graph, metadata: v1.RunMetadata) -> Iterator[str]:
    builder = v1.profiler.ProfileOptionBuilder
    options = builder(builder.time_and_memory(min_bytes=0)).with_empty_output().order_by("micros")
    with without_chatter():
        node: Any = v1.profiler.profile(graph, metadata, cmd="op", options=options.build())
    total = max(1, node.total_exec_micros)
    yield f"{'op':32}{'ms':>10}{'share':>8}{'calls':>7}{'MB':>9}"
    for _ in range(_OPS_LISTED):
        if not node.children:
            break
        node = node.children[0]  # The profiler chains the ops, costliest first.
        yield (
            f"{node.name:32}{node.exec_micros / 1e3:10.3f}{node.exec_micros / total:8.1%}"
            f"{len(node.graph_nodes):7}{node.requested_bytes / 1e6:9.2f}"
        )
