"""`Utility`: one run's folders, savers and summary writers."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from settings import UsageError
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.saver import ByteSaver
from utils.checkpoints.train_checkpoints import Checkpoint, TrainCheckpoints
from utils.cli import console
from utils.logs.game_records import GAME_TAGS
from utils.logs.run_log import RunLog
from utils.logs.summaries import RunWriter, Scalars
from utils.run_folder import run_record
from utils.run_folder.layout import SET_ASIDE, RunFolder, path_within, user_path
from utils.run_folder.lock import is_held, locked, locked_for_renaming
from utils.run_folder.run_copy import copy_run
from utils.run_folder.run_record import RunRecord
from utils.system import files
from utils.system.provenance import IMPORTED
from utils.system.tensorflow_loader import tf, v1


class Utility:
    """Constructing one touches neither the disk nor the graph."""

    def __init__(self, folder: RunFolder, run_id: str = "play") -> None:
        self.folder = folder
        self.train_dir, self.play_dir = folder.train_dir, folder.play_dir
        self.monitor_dirs = {"train": folder.training_videos, "play": folder.playing_videos}
        self.export_dir = folder.root / "export"
        self.train_checkpoints = TrainCheckpoints(self.train_dir)
        self.play_checkpoints = PlayCheckpoints(self.play_dir)
        self.train_events = RunWriter(folder.summaries / "train", run_id)
        self.play_events = RunWriter(folder.summaries / "play", run_id)
        self._open_writers: list[v1.summary.FileWriter] = []
        self._training_logs: list[RunLog] = []

    # The run's records

    def lock(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.folder)

    def state(self, status: dict[str, Any]) -> str:
        """That of `status`, but `died` for a run whose trainer went without saying so, and
        `imported` for an agent that has not trained here."""
        state = str(status.get("state", "unknown"))
        if state == "paused" and not status.get("step") and self.was_imported():
            return "imported"
        return "died" if state == "running" and not is_held(self.folder, status["time"]) else state

    def was_imported(self) -> bool:
        try:
            return bool(self.read_record().provenance[0]["device"] == IMPORTED)
        except (UsageError, LookupError, TypeError):
            return False

    def set_aside(self) -> Path:
        """Renames the run, and its summaries if those lie apart. Returns its new folder."""
        with locked_for_renaming(self.folder), contextlib.ExitStack() as undo:
            root, logs = self.folder.root.resolve(), self.folder.log_root
            names = (f"{root.name}{SET_ASIDE}{number}" for number in itertools.count(1))
            places = [root, *([logs] if logs and not path_within(logs, root) else [])]
            name = next(x for x in names if not any(p.with_name(x).exists() for p in places))
            for place in places:
                try:
                    undo.callback(place.rename(place.with_name(name)).rename, place)
                except OSError as error:
                    raise UsageError(
                        f"--restart cannot rename {place}: {error.strerror}; close any program "
                        "that is using that folder, such as TensorBoard"
                    ) from None
            undo.pop_all()
        return root.with_name(name)

    def copy_from(self, source: RunFolder) -> None:
        copy_run(source, self.folder)

    def read_record(self) -> RunRecord:
        return RunRecord.read(self.folder)

    def write_record(self, record: RunRecord) -> None:
        record.write(self.folder)

    def read_status(self) -> dict[str, Any]:
        return run_record.read_status(self.folder)

    def write_status(self, state: str, step: int, **details: Any) -> None:
        run_record.write_status(self.folder, state, step, **details)

    def read_evaluation(self) -> dict[str, Any]:
        return files.read_json(self.folder.evaluation_file)

    def prepare_evaluation_file(self, out: str, suffix: str = "") -> Path:
        """Where an evaluation goes: `out`, which may be a folder, or else the run's folder."""
        path = user_path(out) if out else self.folder.root
        if not out or path.suffix.lower() != ".json":
            path /= f"{self.folder.evaluation_file.stem}{suffix}.json"
        try:
            files.check_writable(path)
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}; give another --out") from None
        return path

    # Logs and summaries

    def game_log(self, columns: Sequence[str]) -> RunLog:
        return self._training_log(self.folder.log_file, columns)

    def evaluation_log(self, columns: Sequence[str]) -> RunLog:
        return self._training_log(self.folder.evaluations_file, columns)

    def write_trace(self, name: str, text: str) -> None:
        files.write_atomically(self.folder.traces / name, text.encode(), durable=False)

    def start_training(
        self, session: v1.Session, checkpoint: Checkpoint | None
    ) -> v1.summary.FileWriter:
        """Lays out the folders, drops what was written after `checkpoint`, opens the writer."""
        for folder in (self.train_dir, self.play_dir, *self.monitor_dirs.values()):
            folder.mkdir(parents=True, exist_ok=True)
        files.remove_abandoned_files(self.folder.root)
        self.train_checkpoints.prune()
        self.train_events.rewind(checkpoint.state["event_files"] if checkpoint else {})
        needs_graph = self.train_events.is_empty
        writer = self.train_events.open(checkpoint.step + 1 if checkpoint else 0)
        self._open_writers.append(writer)
        if needs_graph:
            writer.add_graph(session.graph)
        return writer

    def build_play_summary(self) -> None:
        """Call before finalizing the default graph."""
        self._play_scalars = Scalars(GAME_TAGS.values())

    def start_playing(self, session: v1.Session) -> Callable[[int, float, int, bool], None]:
        """What logs a played game's step, score, length and truncation, by game number."""
        columns = ("step", "episode", "score", "length", "truncated")
        table = RunLog(self.folder.play_log_file, self.folder.records, columns)
        try:
            files.remove_abandoned_files(self.monitor_dirs["play"])
            table.rewind()
            with session.graph.as_default():
                self._open_writers.append(writer := self.play_events.open())
        except OSError as error:  # A read-only run can still be played.
            console.warn(f"the scores will not be logged: {error.filename}: {error.strerror}")
            return lambda *_: None
        numbers = itertools.count(len(table.rows()) + 1)

        def log(step: int, score: float, length: int, truncated: bool) -> None:
            episode = next(numbers)
            row = dict(step=step, episode=episode, score=score, length=length, truncated=truncated)
            table.append(row)
            values = {tag: row[column] for column, tag in GAME_TAGS.items()}
            writer.add_summary(self._play_scalars.run(session, values), episode)

        return log

    # Checkpoints

    def build_savers(self, play_variables: Mapping[str, tf.Variable]) -> None:
        """Call once the default graph has all its variables, and before finalizing it."""
        with tf.name_scope("savers"):
            self.train_saver = ByteSaver(None, "train")
            self.play_saver = ByteSaver(play_variables, "play")

    def save(
        self,
        session: v1.Session,
        step: int,
        state: dict[str, Any],
        chunks: Mapping[str, Callable[[], Any]],
        best_step: int | None,
    ) -> None:
        """The train checkpoint, then the play weights; a resume mends a kill between the two."""
        for log in self._training_logs:  # A checkpoint must not be on disk before its logs are.
            log.sync()
        state = state | {"event_files": self.train_events.sizes()}
        checkpoint = Checkpoint(step, self.train_saver.save(session), state)
        self.train_checkpoints.save(checkpoint, chunks, best_step)
        self.save_play_weights(session, step, best_step)

    def save_play_weights(self, session: v1.Session, step: int, best_step: int | None) -> None:
        weights = self.play_saver.save(session)
        self.play_checkpoints.save(step, weights, best_step, self.train_checkpoints.best_steps)

    def play_steps(self) -> set[int]:
        return self.play_checkpoints.steps_on_disk()

    def load_play_weights(self, which: str) -> tuple[int, dict[str, bytes]]:
        """The step and files of `latest`, `best` or a step."""
        return self.play_checkpoints.load(which)

    def close(self) -> None:
        for writer in self._open_writers:
            # On a full disk this would hide the error that names the cause.
            with contextlib.suppress(OSError):
                writer.close()

    def _training_log(self, path: Path, columns: Sequence[str]) -> RunLog:
        self._training_logs.append(RunLog(path, self.folder.records, columns))
        return self._training_logs[-1]
