"""A round's place in the run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Now:
    step: int  # At the round's start.
    next_step: int

    def times(self, period: int) -> int:
        """How often something that happens every `period` steps falls in this round."""
        return self.next_step // period - self.step // period if period else 0
