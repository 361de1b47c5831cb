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
    from settings import RunError, Settings, UsageError
    from utils.run_folder.layout import PRETRAINED, RunFolder
finally:
    del sys.path[0]

# The rest takes seconds to import, so it waits for its first use.
if TYPE_CHECKING:
    from agent.evaluation.policy import Policy
    from agent.runs.command import Command
    from utils.utility import Utility

__all__ = [
    "PRETRAINED", "RunError", "RunFolder", "Settings", "UsageError", "Utility", "evaluate",
    "load_policy", "main", "train",
]  # fmt: skip


def train(**flags: Any) -> Path:
    """Trains or continues the run that these flags name, and returns its folder."""
    from agent.runs import launch

    result = launch.train(_command(flags))
    if result.signal:
        raise KeyboardInterrupt
    return result.folder.root


def evaluate(run_dir: str | os.PathLike[str], **flags: Any) -> dict[str, Any]:
    """Evaluates a run, writes its evaluation.json and returns the same."""
    from agent.evaluation.scoring import score
    from agent.runs.finding import find_agent

    command = _command(flags | {"run_dir": run_dir, "mode": "evaluate"})
    return score(find_agent(command), command.options.out)


def load_policy(run_dir: str | os.PathLike[str], checkpoint: str | int = "latest") -> "Policy":
    from agent.evaluation.policy import Policy
    from agent.runs.finding import find_agent

    return Policy(find_agent(_command({"run_dir": run_dir, "checkpoint": str(checkpoint)})))


def __getattr__(name: str) -> Any:
    if name != "Utility":
        raise AttributeError(f"module 'qarcade' has no attribute {name!r}")
    from utils.utility import Utility

    return Utility


def _command(flags: dict[str, Any]) -> "Command":
    from agent.runs.command import Command

    return Command.parse(
        {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in flags.items()}
    )
