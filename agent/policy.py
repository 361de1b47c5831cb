"""Choosing actions: greedily for play, and with exploration for training."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.compat import v1

from agent import schedules, seeds
from agent.graph.acting import ActingGraph
from agent.graph.training import TrainingGraph
from settings import Settings


def run_padded(run: Callable[[np.ndarray], np.ndarray], states: np.ndarray) -> np.ndarray:
    """oneDNN takes a hundred times longer on a batch of one than on a batch of two."""
    return run(np.concatenate([states, states]))[:1] if len(states) == 1 else run(states)


class GreedyPolicy:
    """The play weights, with no noise."""

    def __init__(self, session: v1.Session, graph: ActingGraph) -> None:
        self.session, self.graph = session, graph

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self.fetch(self.graph.prediction.q, states)

    def fetch(self, tensor: tf.Tensor, states: np.ndarray) -> np.ndarray:
        return run_padded(lambda x: self.session.run(tensor, {self.graph.states: x}), states)


class Explorer:
    """Epsilon-greedy on the online network, under fresh weight noise if it has any."""

    def __init__(
        self, session: v1.Session, graph: TrainingGraph, settings: Settings, num_actions: int
    ) -> None:
        self._settings, self._num_actions = settings, num_actions
        self._q = session.make_callable(graph.explore_q, [graph.explore_states, graph.noise_seed])
        self._rng = seeds.generator(settings.seed, seeds.Stream.EXPLORATION)
        self._held_actions = np.zeros(settings.num_envs, np.int64)
        self._steps_held = np.zeros(settings.num_envs, np.int64)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        seed = seeds.noise_seed(self._rng)
        return run_padded(lambda x: self._q(x, seed), states)

    def choose(self, states: np.ndarray, step: int) -> np.ndarray:
        """Epsilon-greedy actions for any states, without holding them."""
        explores, random_actions = self._draw(len(states), step)
        return np.where(explores, random_actions, self.q_values(states).argmax(axis=1))

    def act(self, states: np.ndarray, step: int) -> np.ndarray:
        """One action for each env.

        Early random actions may be held for a heavy-tailed time (Dabney et al. 2021), which finds
        rewards that dithering does not. Later it would only spoil the n-step returns.
        """
        longest = self._settings.explore_hold if step < self._settings.learning_starts else 1
        explores, random_actions = self._draw(len(states), step)
        explores &= self._steps_held == 0
        durations = np.minimum(self._rng.zipf(2, len(states)), longest)
        self._held_actions[explores] = random_actions[explores]
        self._steps_held[explores] = durations[explores]
        holding = self._steps_held > 0
        self._steps_held -= holding
        if holding.all():
            return self._held_actions.copy()
        return np.where(holding, self._held_actions, self.q_values(states).argmax(axis=1))

    def get_state(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "held_actions": self._held_actions.copy(),
            "steps_held": self._steps_held.copy(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._held_actions, self._steps_held = state["held_actions"], state["steps_held"]

    def _draw(self, count: int, step: int) -> tuple[np.ndarray, np.ndarray]:
        explores = self._rng.random(count) < schedules.epsilon(self._settings, step)
        return explores, self._rng.integers(self._num_actions, size=count)
