"""The callback that feeds a tracker. It does so on a thread of its own, so that a tracker that is
slow, hangs or fails never holds up training."""

import importlib
import importlib.util
import queue
import threading
from typing import Any

from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status
from utils.tracking.base import Point, Tracker

_CLASSES = {"mlflow": "MLflowTracker", "wandb": "WandbTracker"}
PATIENCE_SECONDS = 60.0  # At the end, for what has not yet been sent.
_MAX_WAITING = 200_000
_NOT_CURVES = ("step", "episode", "episodes")


def check_installed(name: str) -> None:
    if name in _CLASSES and not importlib.util.find_spec(name):
        raise UsageError(f"--track={name} needs: pip install {name}; or give --track=none")


def _load(name: str) -> Any:
    return getattr(importlib.import_module(f"utils.tracking.{name}_tracker"), _CLASSES[name])


class TrackerCallback:
    def __init__(self, name: str) -> None:
        self._name, self._thread = name, threading.Thread(target=self._work, daemon=True)
        self._events: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def on_start(self, run: dict[str, Any]) -> None:
        self._run = run
        self._thread.start()

    def on_game(self, game: dict[str, Any]) -> None:
        self._put_points("episode", game)

    def on_evaluation(self, evaluation: dict[str, Any]) -> None:
        self._put_points("evaluation", evaluation)

    def on_metrics(self, metrics: dict[str, Any]) -> None:
        self._put_points("learning", metrics)

    def on_video(self, video: dict[str, Any]) -> None:
        self._events.put(("video", video))

    def __enter__(self) -> "TrackerCallback":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._thread.is_alive():
            state = read_status(RunFolder(self._run["folder"])).get("state", "paused")
            self._events.put(("close", "failed" if error_type else state))
            self._thread.join(PATIENCE_SECONDS)
        if self._thread.is_alive():
            console.warn(f"{self._name} has not answered, so its record lacks the run's end")

    def _put_points(self, group: str, row: dict[str, Any]) -> None:
        if self._thread.is_alive() and self._events.qsize() < _MAX_WAITING:
            names = [name for name in row if name not in _NOT_CURVES and row[name] is not None]
            points = [(f"{group}/{name}", row["step"], float(row[name])) for name in names]
            self._events.put(("points", points))

    def _work(self) -> None:
        try:
            self._send_all(_load(self._name)(self._run))
        except Exception as error:
            console.warn(f"{self._name} failed, and training goes on without it: {error}")

    def _send_all(self, tracker: Tracker) -> None:
        points: list[Point] = []
        while True:
            kind, value = self._events.get()
            if kind == "points":
                points += value
            # One call takes all that has gathered during the last one.
            if points and (kind != "points" or self._events.empty()):
                tracker.log_points(points)
                points = []
            if kind == "video":
                tracker.log_video(**value)
            elif kind == "close":
                return tracker.close(value)
