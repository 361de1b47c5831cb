"""Writes each traced update to TensorBoard, a Chrome timeline and a table of the costliest ops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_OPS_LISTED = 25


class Traces(Hook):
    def __init__(self, utility: Utility) -> None:
        self._utility = utility

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer = writer

    def after_round(self, record: Round) -> None:
        for update, metadata in record.traces:
            name = f"update-{update:09d}"
            self._writer.add_run_metadata(metadata, name, record.after.step)
            # Timeline edits the statistics that it is given, so the table comes first.
            table = "\n".join(_costliest_ops(metadata)) + "\n"
            self._utility.write_trace(f"{name}-ops.txt", table)
            self._utility.write_trace(f"{name}-timeline.json", _timeline(metadata))


def _timeline(metadata: v1.RunMetadata) -> str:
    from tensorflow.python.client.timeline import Timeline

    return str(Timeline(metadata.step_stats).generate_chrome_trace_format(show_memory=True))


def _costliest_ops(metadata: v1.RunMetadata) -> Iterator[str]:
    costs: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for device in metadata.step_stats.dev_stats:
        for node in device.node_stats:
            # A label reads "name = Op(inputs)".
            op = node.timeline_label.partition(" = ")[2].partition("(")[0] or node.node_name
            costs[op] += node.all_end_rel_micros, 1, sum(part.total_bytes for part in node.memory)
    total = max(1, sum(cost[0] for cost in costs.values()))
    yield f"{'op':40}{'ms':>10}{'share':>8}{'calls':>7}{'MB':>9}"
    for op, (micros, calls, size) in sorted(costs.items(), key=lambda x: -x[1][0])[:_OPS_LISTED]:
        yield f"{op:40}{micros / 1e3:10.3f}{micros / total:8.1%}{calls:7.0f}{size / 1e6:9.2f}"
