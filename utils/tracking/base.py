"""What every tracker offers."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

PROJECT = "qarcade"


class Point(NamedTuple):
    curve: str
    step: int
    value: float
    time: float


class Tracker(ABC):
    """Any call may fail, and is then made again later."""

    @abstractmethod
    def __init__(self, run: dict[str, Any]) -> None:
        """Opens the record of the run that `Callback.on_start` describes, or its earlier one."""

    @abstractmethod
    def log_points(self, points: list[Point]) -> None: ...

    @abstractmethod
    def log_video(self, step: int, path: Path) -> None: ...

    @abstractmethod
    def close(self, state: str) -> None:
        """The run is finished, paused or failed."""


def display_name(run: dict[str, Any]) -> str:
    return "/".join(run["folder"].resolve().parts[1:][-3:]).encode(errors="replace").decode()
