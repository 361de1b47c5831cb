"""TensorBoard summaries: placeholder-fed scalars, and a writer that a resume can rewind."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from utils.system import files
from utils.system.tensorflow_loader import tf, v1


class Scalars:
    """One summary op for a group of numbers that are computed outside the graph."""

    def __init__(self, tags: Iterable[str]) -> None:
        with tf.name_scope("summary_inputs/"):
            self._inputs = {tag: v1.placeholder(tf.float32, [], tag) for tag in tags}
        ops = [v1.summary.scalar(tag, value) for tag, value in self._inputs.items()]
        self.op = v1.summary.merge(ops, name="summary_inputs/merge")

    def feed(self, values: Mapping[str, float]) -> dict[tf.Tensor, float]:
        return {placeholder: values[tag] for tag, placeholder in self._inputs.items()}

    def run(self, session: v1.Session, values: Mapping[str, float]) -> bytes:
        return bytes(session.run(self.op, self.feed(values)))

    def run_one(self, session: v1.Session, value: float) -> bytes:
        return self.run(session, dict.fromkeys(self._inputs, value))


class RunWriter:
    """One event file for each invocation."""

    def __init__(self, folder: Path, run_id: str) -> None:
        self._folder, self._run_id = folder, run_id
        self._sizes: dict[str, int] = {}

    @property
    def is_empty(self) -> bool:
        return not any(path.stat().st_size for path in self._own_files())

    def rewind(self, sizes: Mapping[str, int]) -> None:
        """Cuts this run's files back to what a checkpoint saw, so no curve doubles back."""
        self._sizes = dict(sizes)
        for path in self._own_files():
            if path.name not in sizes:
                try:
                    path.unlink()
                except PermissionError:  # Windows cannot delete a file that TensorBoard has open.
                    os.truncate(path, 0)
            elif path.stat().st_size > sizes[path.name]:
                os.truncate(path, sizes[path.name])

    def open(self, next_step: int | None = None) -> v1.summary.FileWriter:
        from utils.logs.event_file import DirectFileWriter  # It imports TensorFlow.

        self._folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads a run's files in the order of their names.
        name = f"events.out.tfevents.{time.time():.6f}.{self._run_id}"
        self.writer = DirectFileWriter(self._folder / name)
        if next_step is not None:
            # This tells a TensorBoard that is already open to drop what was rewound. Its Python
            # loader ignores a run's first START, so a new run writes one too.
            self.writer.add_session_log(v1.SessionLog(status=v1.SessionLog.START), next_step)
        return self.writer

    def sizes(self) -> dict[str, int]:
        self.writer.flush()
        self._sizes |= {path.name: path.stat().st_size for path in self._own_files()}
        return dict(self._sizes)

    def _own_files(self) -> list[Path]:
        names = files.names_in(self._folder)
        return [self._folder / name for name in names if name.endswith(f".{self._run_id}")]
