"""--track=mlflow. MLflow's own variables, such as MLFLOW_TRACKING_URI, say where."""

import contextlib
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from settings import LEARNING_NAMES, show
from utils.system import files
from utils.tracking.base import PROJECT, Point, Tracker, display_name

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

import mlflow
from mlflow.entities import Metric, Param

logging.getLogger("mlflow").setLevel(logging.ERROR)

_MAX_NAME_LENGTH = 250


class MLflowTracker(Tracker):
    def __init__(self, run: dict[str, Any]) -> None:
        with _store_to_ourselves(mlflow.get_tracking_uri()):
            self._client = client = mlflow.MlflowClient()
            experiment = self._experiment()
        if earlier := client.search_runs([experiment], f"tags.qarcade_id = '{run['id']}'"):
            record = earlier[0]
        else:
            record = client.create_run(
                experiment, None, {"qarcade_id": run["id"]}, display_name(run)
            )
        self._id = record.info.run_id
        # A parameter can never change, so settings that a resume may change are tags.
        settings = {name: show(value) for name, value in run["settings"].items()}
        fixed = [Param(name, settings.pop(name)) for name in LEARNING_NAMES]
        tags = [mlflow.entities.RunTag(*pair) for pair in (settings | run["provenance"]).items()]
        client.log_batch(self._id, params=fixed, tags=tags)
        client.update_run(self._id, "RUNNING")
        # After a kill the steps since the checkpoint come again, and would be drawn twice.
        self._logged_to = {last.key: last.step for last in record.data.to_proto().metrics}

    def log_points(self, points: list[Point]) -> None:
        # A point that is sent again has the same time, so MLflow keeps it once.
        metrics = [Metric(_valid_name(p.curve), p.value, int(p.time * 1e3), p.step) for p in points]
        new = [metric for metric in metrics if metric.step > self._logged_to.get(metric.key, -1)]
        self._client.log_batch(self._id, metrics=new)

    def log_video(self, step: int, path: Path) -> None:
        self._client.log_artifact(self._id, str(path), "videos")

    def close(self, state: str) -> None:
        self._client.set_terminated(self._id, "KILLED" if state == "paused" else state.upper())

    def _experiment(self) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if wanted := os.environ.get("MLFLOW_EXPERIMENT_ID"):
            found: Any = self._client.get_experiment(wanted)
            if name and name != found.name:
                raise ValueError(f"MLFLOW_EXPERIMENT_ID is that of {found.name}, not of {name}")
        elif not (found := self._client.get_experiment_by_name(name or PROJECT)):
            return str(self._client.create_experiment(name or PROJECT))
        return str(found.experiment_id)


def _valid_name(curve: str) -> str:
    """MLflow refuses a whole batch for one name that is too long or is no plain path."""
    parts = (re.sub(r"[^\w -]", "_", part) or "_" for part in curve[:_MAX_NAME_LENGTH].split("/"))
    return "/".join(parts)[:_MAX_NAME_LENGTH].rstrip("/")


@contextlib.contextmanager
def _store_to_ourselves(uri: str) -> Iterator[None]:
    """MLflow sets up a new store on first use, and two processes that do so at once break it."""
    if uri.startswith(("http:", "https:", "databricks")):  # The server owns the store.
        yield
    elif re.match(r"sqlite:///(?!:memory:|file:).", uri):
        import sqlalchemy

        database = Path(sqlalchemy.make_url(uri).database or "")
        with filelock.FileLock(f"{database}.lock"):  # Beside it, so that other machines see it.
            if not database.exists():
                files.write_atomically(database, _empty_database())
            yield
    else:
        name = hashlib.sha256(os.fsencode(f"{Path.home()} {uri}")).hexdigest()
        with filelock.FileLock(Path(tempfile.gettempdir(), f"qarcade-mlflow-{name}.lock")):
            yield


def _empty_database() -> bytes:
    """It is made elsewhere, since a kill while MLflow creates the tables also breaks a store."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "mlflow.db")
        mlflow.MlflowClient(f"sqlite:///{path.as_posix()}")
        return path.read_bytes()
