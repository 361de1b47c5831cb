"""Writes each traced update to TensorBoard, a Chrome timeline and a table of the costliest ops."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1
from tensorflow.python.client import timeline

from agent.loop import Loop
from utils import files
from utils.tensorflow_loader import without_chatter

_OPS_LISTED = 25


def write_traces(
    loop: Loop, session: v1.Session, writer: v1.summary.FileWriter, folder: Path
) -> None:
    traces = loop.learner.updater.traces
    while traces:
        update, metadata = traces.pop(0)
        name = f"update-{update:09d}"
        writer.add_run_metadata(metadata, name, loop.step)
        # Timeline edits the statistics that it is given, so the table comes first.
        table = "\n".join(_costliest_ops(session.graph, metadata)) + "\n"
        files.write_atomically(folder / f"{name}-ops.txt", table.encode(), durable=False)
        chrome = timeline.Timeline(metadata.step_stats).generate_chrome_trace_format(
            show_memory=True
        )
        files.write_atomically(folder / f"{name}-timeline.json", chrome.encode(), durable=False)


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
