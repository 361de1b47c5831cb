"""An agent as it was read from a run folder."""

from dataclasses import dataclass

from settings import Settings
from utils.utility import Utility


@dataclass(frozen=True)
class SavedAgent:
    source: Utility
    output: Utility  # Differs from `source` for a run under --in_dir, and for a shipped agent.
    settings: Settings  # With this command's --eval_* flags.
    step: int
    weights: dict[str, bytes]
    other_task: str = ""  # Ends the names of its results, if flags have it play another task.

    def __str__(self) -> str:
        return f"{self.source.folder.root} at step {self.step:,}"
