"""Values that follow the step count. Each holds its last value past its own horizon."""

from dataclasses import dataclass

from agent.algorithms.now import Now


@dataclass(frozen=True)
class Schedules:
    learning_starts: int
    random_warmup: bool
    epsilon_start: float
    epsilon_final: float
    epsilon_steps: int
    learning_rate: float
    lr_schedule: str
    lr_steps: int
    lr_final_share: float
    lr_stairs: int
    per_beta: float
    per_beta_steps: int
    q_lambda: float
    q_lambda_final: float | None
    advantage_learning: float
    advantage_learning_final: float | None
    penalty_weight: float
    penalty_steps: int
    ppo_clip: float
    ppo_clip_final: float | None

    def now(self, step: int, next_step: int) -> Now:
        return Now(
            step,
            next_step,
            self.epsilon(step),
            self.rate(step),
            per_beta=_between(self.per_beta, 1, step / self.per_beta_steps),
            q_lambda=self._moving(self.q_lambda, self.q_lambda_final, step),
            advantage_learning=self._moving(
                self.advantage_learning, self.advantage_learning_final, step
            ),
            penalty_weight=_between(self.penalty_weight, 1, step / self.penalty_steps),
            ppo_clip=self._moving(self.ppo_clip, self.ppo_clip_final, step),
        )

    def epsilon(self, step: int) -> float:
        """The decay counts from the start of learning."""
        if step < self.learning_starts:
            return 1.0 if self.random_warmup else self.epsilon_start
        progress = (step - self.learning_starts) / self.epsilon_steps
        return _between(self.epsilon_start, self.epsilon_final, progress)

    def rate(self, step: int) -> float:
        progress = min(1.0, step / self.lr_steps)
        if self.lr_schedule == "linear":
            return self.learning_rate * _between(1, self.lr_final_share, progress)
        if self.lr_schedule == "exponential":
            stairs_down = int(progress * self.lr_stairs + 1e-9)
            return float(self.learning_rate * self.lr_final_share ** (stairs_down / self.lr_stairs))
        return self.learning_rate

    def _moving(self, start: float, end: float | None, step: int) -> float:
        return start if end is None else _between(start, end, step / self.lr_steps)


def crossings(period: int, before: int, after: int) -> int:
    """How many multiples of `period` lie in (before, after]. A period of 0 has none."""
    return after // period - before // period if period else 0


def _between(start: float, end: float, progress: float) -> float:
    progress = min(1.0, progress)
    return start * (1 - progress) + end * progress
