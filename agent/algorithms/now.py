"""What the loop tells an algorithm about the round in hand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Now:
    """One round's place in the run, and the schedules' values there."""

    step: int  # At the round's start.
    next_step: int
    epsilon: float
    learning_rate: float
    per_beta: float
    q_lambda: float
    advantage_learning: float
    penalty_weight: float
    ppo_clip: float

    def times(self, period: int) -> int:
        """How often something that happens every `period` steps falls in this round."""
        return self.next_step // period - self.step // period
