"""Remembers each round, and makes the updates and target copies that are due."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from agent import schedules, seeds
from agent.batches import ReplayBatches, RolloutBatches
from agent.envs.batch import EnvBatch, Outcome
from agent.memory.replay import PrioritizedReplay
from agent.memory.store import Chunk, FrameStore
from agent.stopwatch import Stopwatch
from agent.updater import Updater
from settings import Settings

_FRAMES_IN_MEAN = 2000


class Learner:
    def __init__(
        self,
        store: FrameStore,
        batches: ReplayBatches | RolloutBatches,
        updater: Updater,
        rng: np.random.Generator,
        settings: Settings,
    ) -> None:
        """`batches` draws from `rng` too, and this saves it for both."""
        self.store, self.updater = store, updater
        self._batches, self._memory = batches, batches.memory
        self._rng, self._settings = rng, settings
        self._steps_remembered = 0  # Lags the run's step after --reset_replay.
        self._needs_mean_frame = settings.center_frames

    def begin_games(self, envs: EnvBatch, indices: Iterable[int]) -> None:
        if (chosen := np.array(list(indices), int)).size:
            self.store.begin(chosen, envs.newest_frames[chosen])

    def remember(self, actions: np.ndarray, outcome: Outcome, envs: EnvBatch) -> None:
        rows = self.store.extend(actions, outcome.rewards, outcome.terminals, outcome.frames)
        self.begin_games(envs, (game.env_index for game in outcome.finished))
        self._steps_remembered += len(actions)
        self._batches.add_round(rows, self._warming_up)

    def learn(self, step: int, stopwatch: Stopwatch) -> None:
        """The updates due in the round that starts at `step`, from the rounds before it."""
        settings = self._settings
        if self._warming_up:
            return
        if self._batches.are_due(step):
            self._update(step, stopwatch)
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

    @property
    def _warming_up(self) -> bool:
        return self._steps_remembered < self._settings.learning_starts

    def _update(self, step: int, stopwatch: Stopwatch) -> None:
        if self._needs_mean_frame:
            self._set_mean_frame()
        for batch in stopwatch.timed("sampling", self._batches.draw(step)):
            with stopwatch("learning"):
                priorities = self.updater.update(batch, step, seeds.noise_seed(self._rng))
            if isinstance(self._memory, PrioritizedReplay):
                with stopwatch("sampling"):
                    self._memory.update_priorities(batch.rows, priorities)

    def _set_mean_frame(self) -> None:
        rows = np.linspace(self.store.oldest, self.store.count - 1, _FRAMES_IN_MEAN).astype(int)
        self.updater.set_mean_frame(self.store.frames(rows).mean(axis=0))
        self._needs_mean_frame = False
