"""--track=mlflow. MLflow's own variables, such as MLFLOW_TRACKING_URI, say where."""

import contextlib
import logging
import os
import re
import time
from pathlib import Path
from typing import Any

from settings import LEARNING_NAMES, show
from utils.tracking.base import PROJECT, Point, Tracker, display_name

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

import mlflow
from mlflow.entities import Metric, Param

logging.getLogger("mlflow").setLevel(logging.ERROR)


class MLflowTracker(Tracker):
    def __init__(self, run: dict[str, Any]) -> None:
        self._client = client = mlflow.MlflowClient()
        experiment = self._experiment(os.environ.get("MLFLOW_EXPERIMENT_NAME", PROJECT))
        if earlier := client.search_runs([experiment], f"tags.qarcade_id = '{run['id']}'"):
            record = earlier[0]
        else:
            record = client.create_run(
                experiment, None, {"qarcade_id": run["id"]}, display_name(run)
            )
        self._id = record.info.run_id
        client.update_run(self._id, "RUNNING")
        # A parameter can never change, so settings that a resume may change are tags.
        settings = {name: show(value) for name, value in run["settings"].items()}
        fixed = [Param(name, settings.pop(name)) for name in LEARNING_NAMES]
        tags = [mlflow.entities.RunTag(*pair) for pair in (settings | run["provenance"]).items()]
        client.log_batch(self._id, params=fixed, tags=tags)
        # After a kill the steps since the checkpoint come again, and would be drawn twice.
        self._logged_to = {
            name: max(point.step for point in client.get_metric_history(self._id, name))
            for name in record.data.metrics
        }

    def log_points(self, points: list[Point]) -> None:
        now = int(time.time() * 1000)
        named = [(re.sub(r"[^\w/ -]", "_", name), step, value) for name, step, value in points]
        new = [Metric(name, x, now, t) for name, t, x in named if t > self._logged_to.get(name, -1)]
        self._client.log_batch(self._id, metrics=new)

    def log_video(self, step: int, path: Path) -> None:
        self._client.log_artifact(self._id, str(path), "videos")

    def close(self, state: str) -> None:
        self._client.set_terminated(self._id, "KILLED" if state == "paused" else state.upper())

    def _experiment(self, name: str) -> str:
        with contextlib.suppress(mlflow.MlflowException):  # It exists.
            return str(self._client.create_experiment(name))
        found: Any = self._client.get_experiment_by_name(name)
        return str(found.experiment_id)
