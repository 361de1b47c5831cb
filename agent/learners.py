"""What is learned from, and when: a replay, or fresh rollouts."""

import abc
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from agent import schedules, seeds
from agent.envs.batch import EnvBatch, Outcome
from agent.memory.replay import PrioritizedReplay, UniformReplay
from agent.memory.returns import Batch
from agent.memory.rollout import Rollout
from agent.memory.store import Chunk, FrameStore
from agent.policy import Explorer
from agent.stopwatch import Stopwatch
from agent.updater import Updater
from settings import Settings

_FRAMES_IN_MEAN = 2000


class Learner(abc.ABC):
    def __init__(self, store: FrameStore, updater: Updater, settings: Settings) -> None:
        self.store, self.updater, self._settings = store, updater, settings
        self._rng = seeds.generator(settings.seed, seeds.Stream.LEARNING)
        self._steps_remembered = 0  # Lags the run's step after --reset_replay.
        self._needs_mean_frame = settings.center_frames

    def begin_games(self, envs: EnvBatch, indices: Iterable[int]) -> None:
        if (chosen := np.array(list(indices), int)).size:
            self.store.begin(chosen, envs.newest_frames[chosen])

    def remember(self, actions: np.ndarray, outcome: Outcome, envs: EnvBatch) -> None:
        rows = self.store.extend(actions, outcome.rewards, outcome.terminals, outcome.frames)
        self.begin_games(envs, (game.env_index for game in outcome.finished))
        self._steps_remembered += len(actions)
        self._end_round(rows)

    def learn(self, step: int, stopwatch: Stopwatch) -> None:
        """The updates due in the round that starts at `step`, from the rounds before it."""
        settings = self._settings
        if self._steps_remembered < settings.learning_starts:
            return
        for batch in stopwatch.timed("sampling", self._batches(step)):
            if self._needs_mean_frame:
                self._set_mean_frame()
            with stopwatch("learning"):
                priorities = self.updater.update(batch, step, seeds.noise_seed(self._rng))
            with stopwatch("sampling"):
                self._learned(batch, priorities)
        due = schedules.crossings(settings.target_update_freq, step, step + settings.num_envs)
        with stopwatch("learning"):
            for _ in range(due if settings.target_tau < 1 else min(due, 1)):
                self.updater.update_target()

    def keep_mean_frame(self) -> None:
        """Weights taken from another run were trained against its mean frame."""
        self._needs_mean_frame = False

    def get_state(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "updater": self.updater.get_state(),
            "needs_mean_frame": self._needs_mean_frame,
            "steps_remembered": self._steps_remembered,
            "store": self.store.get_state(),
            "memory": self._memory.get_state(),
        }

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk] | None) -> None:
        """Without `chunks` the memory stays as it is."""
        self._rng.bit_generator.state = state["rng"]
        self.updater.set_state(state["updater"])
        self._needs_mean_frame = state["needs_mean_frame"]
        if chunks is not None:
            self._steps_remembered = state["steps_remembered"]
            self.store.set_state(state["store"], chunks)
            self._memory.set_state(state["memory"])

    _memory: UniformReplay | Rollout

    @abc.abstractmethod
    def _end_round(self, rows: np.ndarray) -> None: ...

    @abc.abstractmethod
    def _batches(self, step: int) -> Iterator[Batch]: ...

    @abc.abstractmethod
    def _learned(self, batch: Batch, priorities: np.ndarray) -> None: ...

    def _set_mean_frame(self) -> None:
        rows = np.linspace(self.store.oldest, self.store.count - 1, _FRAMES_IN_MEAN).astype(int)
        self.updater.set_mean_frame(self.store.frames(rows).mean(axis=0))
        self._needs_mean_frame = False


class ReplayLearner(Learner):
    """One update every --train_freq steps."""

    _memory: UniformReplay

    def __init__(self, store: FrameStore, updater: Updater, settings: Settings) -> None:
        super().__init__(store, updater, settings)
        replay = PrioritizedReplay if settings.per else UniformReplay
        self._memory = replay(store, settings, self._rng)

    def _end_round(self, rows: np.ndarray) -> None:
        self._memory.end_round()

    def _batches(self, step: int) -> Iterator[Batch]:
        settings = self._settings
        due = schedules.crossings(settings.train_freq, step, step + settings.num_envs)
        if due and self._memory.can_sample():
            for _ in range(due):
                yield self._memory.sample(schedules.per_beta(settings, step))

    def _learned(self, batch: Batch, priorities: np.ndarray) -> None:
        self._memory.update_priorities(batch.rows, priorities)


class RolloutLearner(Learner):
    """A few passes over each fresh rollout, which is then dropped: SARSA and PQN."""

    _memory: Rollout

    def __init__(
        self, store: FrameStore, updater: Updater, explorer: Explorer, settings: Settings
    ) -> None:
        super().__init__(store, updater, settings)
        self._explorer = explorer
        self._memory = Rollout(store, settings, self._rng)

    def _end_round(self, rows: np.ndarray) -> None:
        if self._steps_remembered >= self._settings.learning_starts:
            self._memory.add_round(rows)

    def _batches(self, step: int) -> Iterator[Batch]:
        rows = self._memory.take()
        if rows is None:
            return
        if self._needs_mean_frame:  # PQN's returns already depend on it.
            self._set_mean_frame()
        if self._settings.algorithm == "sarsa":
            yield from self._memory.sarsa_batches(rows, lambda x: self._explorer.choose(x, step))
        else:
            yield from self._memory.lambda_batches(rows, self._explorer.q_values)

    def _learned(self, batch: Batch, priorities: np.ndarray) -> None:
        """A rollout keeps no priorities."""
