"""What every algorithm needs done around it: storing frames, warming up, and saving."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from agent.algorithms.base import Algorithm
from agent.algorithms.now import Now
from agent.algorithms.successor import SuccessorBonus
from agent.algorithms.updater import diverged
from agent.envs.base import first_state
from agent.envs.vector import Outcome, VectorEnv
from agent.memory.store import Chunk
from agent.networks.acting import play_variables
from agent.states import FRAMES
from agent.training.statistics import PlayStatistics
from utils.checkpoints.saver import assign
from utils.system.tensorflow_loader import tf, v1

_FRAMES_IN_MEAN = 2000


class Learner:
    def __init__(
        self,
        algorithm: Algorithm,
        statistics: PlayStatistics,
        learning_starts: int,
        bonus: SuccessorBonus | None = None,
    ) -> None:
        """Call once the algorithm has added all its variables to the graph."""
        self._algorithm, self._learning_starts = algorithm, learning_starts
        self._context = context = algorithm.context
        self._session, self._model, self._store = context.session, algorithm.model, context.store
        self._statistics, self._bonus = statistics, bonus
        self._steps_remembered = 0  # Lags the run's step after --reset_replay.
        self._needs_mean_frame = "mean_state" in self._model.inputs.variables
        with tf.name_scope("health"):
            finite = [tf.reduce_all(tf.math.is_finite(v)) for v in v1.global_variables()]
            self._all_finite = tf.reduce_all(finite)

    @property
    def has_frames(self) -> bool:
        return self._store.count > 0

    def begin_games(self, envs: VectorEnv, indices: Iterable[int]) -> None:
        if (chosen := np.array(list(indices), int)).size:
            self._store.begin(chosen, envs.newest_frames[chosen])

    def remember(
        self, states: np.ndarray, actions: np.ndarray, outcome: Outcome, envs: VectorEnv, now: Now
    ) -> None:
        rewards = outcome.rewards
        # Setting the mean frame moves every state, so the bonus waits for it.
        if self._bonus and not self._needs_mean_frame:
            rewards = rewards + self._bonus(states, envs.states) * self._store.reward_unit
        rows = self._store.extend(actions, rewards, outcome.terminals, outcome.frames)
        self.begin_games(envs, outcome.restarted)
        self._apply(self._statistics.add(envs.newest_frames, outcome.rewards))
        self._steps_remembered += len(actions)
        self._algorithm.remember(rows, now, self._warming_up)

    def remember_nothing(self, now: Now) -> None:
        """Ends a round in which nothing was played."""
        self._algorithm.remember(np.zeros(0, int), now, self._warming_up)

    def study_dataset(self) -> None:
        """A new run takes its first statistics from the dataset, in place of random play."""
        store = self._store
        if count := len(store.dataset_rows):
            for rows in np.array_split(store.dataset_rows, 1 + count // _FRAMES_IN_MEAN):
                self._statistics.add(store.frames(rows), store.raw_rewards(rows))
            self._apply(self._statistics.values())

    def prepare(self, now: Now) -> bool:
        """Returns whether this round learns."""
        if self._warming_up or not self._algorithm.can_learn(now):
            return False
        if self._needs_mean_frame:
            self._set_mean_frame()
        return True

    def take_weights(self, values: dict[str, np.ndarray]) -> None:
        """Gives the online network and its copies these play weights, from another run."""
        for network in (self._model.online, *self._model.copies):
            assign(self._session, play_variables(self._model.inputs, network), values)
        # Those weights were trained against their own mean frame.
        self._needs_mean_frame &= "mean_state" not in values
        self._statistics.keep(values)

    def check_finite(self) -> None:
        """The last update can spoil the weights without its own loss showing it."""
        if not self._session.run(self._all_finite):
            raise diverged("the weights or optimizer slots hold NaN or infinity")

    def chunks(self) -> dict[str, Callable[[], Chunk]]:
        return self._store.chunks()

    def get_state(self) -> dict[str, Any]:
        return {
            "rng": self._context.rng.bit_generator.state,
            "acting_rng": self._context.acting_rng.bit_generator.state,
            "needs_mean_frame": self._needs_mean_frame,
            "steps_remembered": self._steps_remembered,
            "statistics": self._statistics.get_state(),
            "store": self._store.get_state(),
            "algorithm": self._algorithm.get_state(),
        }

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk] | None) -> None:
        """Without `chunks` the algorithm's memory stays empty."""
        self._context.rng.bit_generator.state = state["rng"]
        self._context.acting_rng.bit_generator.state = state["acting_rng"]
        self._needs_mean_frame = state["needs_mean_frame"]
        self._statistics.set_state(state["statistics"])
        self._apply({})
        if chunks is None:
            self._algorithm.updater.set_state(state["algorithm"]["updater"])
            return
        self._steps_remembered = state["steps_remembered"]
        self._store.set_state(state["store"], chunks)
        self._algorithm.set_state(state["algorithm"])

    @property
    def _warming_up(self) -> bool:
        return self._steps_remembered < self._learning_starts and not len(self._store.dataset_rows)

    def _apply(self, values: dict[str, np.ndarray]) -> None:
        """Hands the statistics to the graph, which takes `values`, and to the store."""
        assign(self._session, self._model.inputs.variables, values)
        self._store.reward_unit = self._statistics.reward_unit
        self._store.ordinary_reward = self._statistics.ordinary_reward

    def _set_mean_frame(self) -> None:
        store, variables = self._store, self._model.inputs.variables
        split = self._model.inputs.layout.split
        recorded = store.dataset_rows
        first, last = recorded[[0, -1]] if len(recorded) else (store.oldest, store.count - 1)
        rows = np.linspace(first, last, _FRAMES_IN_MEAN).astype(int)
        if self._model.inputs.is_image:  # A few at a time: large frames would take gigabytes.
            sums = [
                split(store.frames(part))[FRAMES].sum(axis=0) for part in np.array_split(rows, 10)
            ]
            frame = np.sum(sums, axis=0) / len(rows)
        else:
            frame = split(store.frames(rows))[FRAMES].mean(axis=0)
        stack = variables["mean_state"].shape[-1] // frame.shape[-1]
        assign(self._session, variables, {"mean_state": first_state(frame, stack)})
        self._needs_mean_frame = False
