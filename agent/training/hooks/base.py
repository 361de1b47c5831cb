"""What every hook offers. A hook overrides only what it needs."""

from __future__ import annotations

from typing import Any

from agent.training.loop import Position, Round
from utils.system.tensorflow_loader import v1


class Hook:
    state_key = ""  # Its entry in a checkpoint, if it has any state.

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        """Before this invocation's first round."""

    def after_round(self, record: Round) -> None:
        """Between rounds, when nothing is in flight."""

    def get_state(self) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """Before `start`, when a run resumes."""

    def close(self) -> None:
        """However training ends."""
