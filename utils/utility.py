"""`Utility`: one run's folders, savers and summary writers."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.compat import v1

from utils.layout import RunFolder
from utils.play_checkpoints import PlayCheckpoints
from utils.saver import ByteSaver
from utils.summaries import RunWriter
from utils.train_checkpoints import Checkpoint, TrainCheckpoints


class Utility:
    """Constructing one touches neither the disk nor the graph."""

    def __init__(self, folder: RunFolder, run_id: str = "play") -> None:
        self.folder = folder
        self.train_dir, self.play_dir = folder.train_dir, folder.play_dir
        self.monitor_dirs = {"train": folder.training_videos, "play": folder.playing_videos}
        self.train_checkpoints = TrainCheckpoints(self.train_dir)
        self.play_checkpoints = PlayCheckpoints(self.play_dir)
        self.train_events = RunWriter(folder.summaries / "train", run_id)
        self.play_events = RunWriter(folder.summaries / "play", run_id)
        self._open_writers: list[v1.summary.FileWriter] = []

    def build_savers(self, play_variables: Mapping[str, tf.Variable]) -> None:
        """Call once the default graph has all its variables, and before finalizing it."""
        with tf.name_scope("savers"):
            self.train_saver = ByteSaver(None, "train")
            self.play_saver = ByteSaver(play_variables, "play")

    def start_training(
        self, session: v1.Session, checkpoint: Checkpoint | None
    ) -> v1.summary.FileWriter:
        """Lays out the folders, drops what was written after `checkpoint`, opens the writer."""
        for folder in (self.train_dir, self.play_dir, *self.monitor_dirs.values()):
            folder.mkdir(parents=True, exist_ok=True)
        self.train_checkpoints.prune()
        self.train_events.rewind(checkpoint.state["event_files"] if checkpoint else {})
        needs_graph = self.train_events.is_empty
        writer = self.train_events.open(checkpoint.step + 1 if checkpoint else 0)
        self._open_writers.append(writer)
        if needs_graph:
            writer.add_graph(session.graph)
        return writer

    def start_playing(self) -> v1.summary.FileWriter:
        self._open_writers.append(self.play_events.open())
        return self._open_writers[-1]

    def save(
        self,
        session: v1.Session,
        step: int,
        state: dict[str, Any],
        chunks: Mapping[str, Callable[[], Any]],
        best_step: int | None,
    ) -> None:
        """The train checkpoint, then the play weights; a resume mends a kill between the two."""
        state = state | {"event_files": self.train_events.sizes()}
        checkpoint = Checkpoint(step, self.train_saver.save(session), state)
        self.train_checkpoints.save(checkpoint, chunks, best_step)
        self.save_play_weights(session, step, best_step)

    def save_play_weights(self, session: v1.Session, step: int, best_step: int | None) -> None:
        weights = self.play_saver.save(session)
        self.play_checkpoints.save(step, weights, best_step, self.train_checkpoints.best_steps)

    def close(self) -> None:
        for writer in self._open_writers:
            # On a full disk this would hide the error that names the cause.
            with contextlib.suppress(OSError):
                writer.close()
