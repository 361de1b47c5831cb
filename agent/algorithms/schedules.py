"""Values that follow the step count. One that has a horizon holds its last value past it."""

from dataclasses import dataclass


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
    lr_power: float
    lr_final_share: float
    lr_stairs: int
    per_beta: float
    per_beta_steps: int
    offline: bool = False
    pretrain_steps: int = 0
    imitation_weight: float = 0.0
    imitation_steps: int = 1

    def epsilon(self, step: int) -> float:
        """The decay counts from the start of learning."""
        if step < self.learning_starts:
            return 1.0 if self.random_warmup else self.epsilon_start
        progress = (step - self.learning_starts) / self.epsilon_steps
        return self.epsilon_start and _between(self.epsilon_start, self.epsilon_final, progress)

    def rate(self, step: int) -> float:
        progress = min(1.0, step / self.lr_steps)
        if self.lr_schedule == "power":
            return self.learning_rate * self._power_left(step)
        if self.lr_schedule == "linear":
            return self.learning_rate * _between(1, self.lr_final_share, progress)
        if self.lr_schedule == "exponential":
            stairs_down = int(progress * self.lr_stairs + 1e-9)
            return float(self.learning_rate * self.lr_final_share ** (stairs_down / self.lr_stairs))
        return self.learning_rate

    def beta(self, step: int) -> float:
        """Prioritized replay's importance exponent."""
        return _between(self.per_beta, 1, step / self.per_beta_steps)

    def imitation(self, step: int) -> float:
        """The pull toward a dataset's actions fades once the agent can try others for itself."""
        played = 0 if self.offline else max(0, step - self.pretrain_steps)
        return self.imitation_weight / (1 + played / self.imitation_steps)

    def moving(self, start: float, end: float | None, step: int) -> float:
        """A value that moves along with the learning rate. With no `end` it is constant."""
        if end is None:
            return start
        is_power = self.lr_schedule == "power"
        return _between(
            start, end, 1 - self._power_left(step) if is_power else step / self.lr_steps
        )

    def _power_left(self, step: int) -> float:
        return float((1 + step / self.lr_steps) ** -self.lr_power)


def _between(start: float, end: float, progress: float) -> float:
    progress = min(1.0, progress)
    return start * (1 - progress) + end * progress
