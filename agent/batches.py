"""Where batches come from, and when: a replay, or fresh rollouts."""

from collections.abc import Iterator

import numpy as np

from agent import schedules
from agent.memory.replay import UniformReplay
from agent.memory.returns import Batch
from agent.memory.rollout import Rollout
from agent.policy import Explorer
from settings import Settings


class ReplayBatches:
    """One every --train_freq steps."""

    def __init__(self, memory: UniformReplay, settings: Settings) -> None:
        self.memory, self._settings = memory, settings

    def add_round(self, rows: np.ndarray, warming_up: bool) -> None:
        self.memory.end_round()

    def are_due(self, step: int) -> bool:
        return self._count(step) > 0 and self.memory.can_sample()

    def draw(self, step: int) -> Iterator[Batch]:
        for _ in range(self._count(step)):
            yield self.memory.sample(schedules.per_beta(self._settings, step))

    def _count(self, step: int) -> int:
        settings = self._settings
        return schedules.crossings(settings.train_freq, step, step + settings.num_envs)


class RolloutBatches:
    """A few passes over each fresh rollout, which is then dropped: SARSA and PQN."""

    def __init__(self, memory: Rollout, explorer: Explorer, settings: Settings) -> None:
        self.memory, self._explorer, self._settings = memory, explorer, settings

    def add_round(self, rows: np.ndarray, warming_up: bool) -> None:
        if not warming_up:
            self.memory.add_round(rows)

    def are_due(self, step: int) -> bool:
        return self.memory.is_ready

    def draw(self, step: int) -> Iterator[Batch]:
        rows = self.memory.take()
        if self._settings.algorithm == "sarsa":
            yield from self.memory.sarsa_batches(rows, lambda x: self._explorer.choose(x, step))
        else:
            yield from self.memory.lambda_batches(rows, self._explorer.q_values)
