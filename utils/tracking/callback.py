"""What training and sweeps use of the trackers: a check before they start, and a callback."""

import importlib
import importlib.util
import os
import time
from typing import Any

from settings import UsageError
from utils.logs.game_records import is_plotted
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status
from utils.tracking.base import Point
from utils.tracking.sender import Sender

_CLASSES = {"mlflow": "MLflowTracker", "wandb": "WandbTracker"}
_NOT_CURVES = ("step", "episode", "episodes")
_LOCAL_VARIABLES = ("WANDB_SERVICE",)  # The address of a helper process on this machine.


def check_installed(name: str) -> None:
    """Refuses a tracker that is not installed, or that would ask the user to log in."""
    if name in _CLASSES and not importlib.util.find_spec(name):
        raise UsageError(f"--track={name} needs: pip install {name}; or give --track=none")
    if name == "wandb":
        _load(name).check_login()


def variables_of(name: str) -> dict[str, str]:
    """The environment variables that configure a tracker, for a trainer on another machine."""
    return {
        variable: value
        for variable, value in os.environ.items()
        if name in _CLASSES
        and variable.startswith(f"{name.upper()}_")
        and variable not in _LOCAL_VARIABLES
    }


def _load(name: str) -> Any:
    return getattr(importlib.import_module(f"utils.tracking.{name}_tracker"), _CLASSES[name])


class TrackerCallback:
    def __init__(self, name: str) -> None:
        self._name, self._started = name, False

    def on_start(self, run: dict[str, Any]) -> None:
        self._folder = RunFolder(run["folder"])
        self._sender, self._started = Sender(self._name, lambda: _load(self._name)(run)), True

    def on_game(self, game: dict[str, Any]) -> None:
        if is_plotted(game["step"], game["episode"]):
            self._add_points("episode", game)

    def on_evaluation(self, evaluation: dict[str, Any]) -> None:
        self._add_points("evaluation", evaluation)

    def on_metrics(self, metrics: dict[str, Any]) -> None:
        self._add_points("learning", metrics)

    def on_video(self, video: dict[str, Any]) -> None:
        self._sender.add_video(video["step"], video["path"])

    def __enter__(self) -> "TrackerCallback":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._started:
            state = "failed" if error_type else read_status(self._folder).get("state")
            # A status file that could not be written still says that the run is running.
            self._sender.close(state if state in ("finished", "failed") else "paused")

    def _add_points(self, group: str, row: dict[str, Any]) -> None:
        names = [name for name in row if name not in _NOT_CURVES and row[name] is not None]
        step, now = row["step"], time.time()
        self._sender.add_points([Point(f"{group}/{x}", step, float(row[x]), now) for x in names])
