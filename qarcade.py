"""The `qarcade` command and the Python API. docs/python.md describes both."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Our top-level names are generic. Looking here first keeps a user's own utils.py out of the way.
sys.path.insert(0, str(Path(__file__).resolve().parent))
try:
    import agent  # noqa: F401
    from main import main
    from settings import RunError, Settings, UsageError, split
    from utils.layout import PRETRAINED, RunFolder
finally:
    del sys.path[0]

if TYPE_CHECKING:
    from agent.modes.player import Policy
    from utils.utility import Utility

__all__ = [
    "PRETRAINED", "RunError", "RunFolder", "Settings", "UsageError", "Utility", "evaluate",
    "load_policy", "main", "train",
]  # fmt: skip


def train(**flags: Any) -> Path:
    """Trains or continues the run that these flags name, and returns its folder."""
    from agent.modes import train as mode

    result = mode.train(*split(_plain(flags)))
    if result.signal:
        raise KeyboardInterrupt
    return result.folder.root


def evaluate(run_dir: str | os.PathLike[str], **flags: Any) -> dict[str, Any]:
    """Evaluates a run, writes its evaluation.json and returns the same."""
    from agent.modes import evaluate as mode

    return mode.evaluate(*split(_plain(flags | {"run_dir": run_dir})))


def load_policy(run_dir: str | os.PathLike[str], checkpoint: str | int = "latest") -> "Policy":
    from agent.modes import player, trained

    flags = {"run_dir": run_dir, "checkpoint": str(checkpoint)}
    return player.Policy(trained.find(*split(_plain(flags))))


def __getattr__(name: str) -> Any:
    """`Utility` imports TensorFlow, so it is loaded on first use."""
    if name != "Utility":
        raise AttributeError(f"module 'qarcade' has no attribute {name!r}")
    from utils.utility import Utility

    return Utility


def _plain(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in flags.items()}
