"""Exploration: epsilon-greedy for numbered actions, and noise for continuous ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from agent.states import legal_actions, random_legal_actions

LazyQ = Callable[[], np.ndarray]  # Called only if some action is not random.


class EpsilonGreedy:
    """Before step `hold_until`, a random action is held for a heavy-tailed number of steps, up to
    `longest_hold` (Dabney et al. 2021). That finds rewards which a new action at every step never
    reaches. Later it would fill the multi-step returns with the results of bad play."""

    def __init__(
        self,
        num_envs: int,
        num_actions: int,
        rng: np.random.Generator,
        epsilon: Callable[[int], float],
        longest_hold: int,
        hold_until: int,
    ) -> None:
        self._num_actions, self._rng, self._epsilon = num_actions, rng, epsilon
        self._longest_hold, self._hold_until = longest_hold, hold_until
        self._held_actions = np.zeros(num_envs, np.int64)
        self._steps_held = np.zeros(num_envs, np.int64)

    def act(self, q_values: LazyQ, states: np.ndarray, step: int) -> np.ndarray:
        """One action for each env."""
        longest = self._longest_hold if step < self._hold_until else 1
        explores, random_actions = self._draw(states, step)
        if (legal := legal_actions(states)) is not None:
            self._steps_held *= legal[np.arange(len(states)), self._held_actions]
        explores &= self._steps_held == 0
        durations = np.minimum(self._rng.zipf(2, len(states)), longest)
        self._held_actions[explores] = random_actions[explores]
        self._steps_held[explores] = durations[explores]
        holding = self._steps_held > 0
        self._steps_held -= holding
        if holding.all():
            return self._held_actions.copy()
        return np.where(holding, self._held_actions, q_values().argmax(axis=1))

    def choose(self, q_values: LazyQ, states: np.ndarray, step: int) -> np.ndarray:
        """Actions for any states, without holding them."""
        explores, random_actions = self._draw(states, step)
        return np.where(explores, random_actions, q_values().argmax(axis=1))

    def get_state(self) -> dict[str, Any]:
        return {"held_actions": self._held_actions.copy(), "steps_held": self._steps_held.copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self._held_actions, self._steps_held = state["held_actions"], state["steps_held"]

    def _draw(self, states: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        explores = self._rng.random(len(states)) < self._epsilon(step)
        if (legal := legal_actions(states)) is not None:
            return explores, random_legal_actions(legal, self._rng)
        return explores, self._rng.integers(self._num_actions, size=len(states))


class HeldNoise:
    """Standard normal noise for each env, held for a heavy-tailed number of steps as above.

    New noise at every step averages out, and leaves a body trembling where it stands."""

    def __init__(self, num_envs: int, size: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = np.zeros((num_envs, size), np.float32)
        self._steps_left = np.zeros(num_envs, np.int64)

    def normal(self, longest_hold: int | np.ndarray) -> np.ndarray:
        due = self._steps_left == 0
        self._noise[due] = self._rng.standard_normal(self._noise[due].shape)
        self._steps_left[due] = self._rng.zipf(2, due.sum())
        self._steps_left = np.minimum(self._steps_left, longest_hold) - 1
        return self._noise.copy()

    def random_actions(self, longest_hold: int) -> np.ndarray:
        """Uniform from -1 to 1. If they may be held, every fourth env holds them at a bound.

        That finds rewards which take a long push. In all envs it would fill the replay with fallen
        bodies, and a cheetah that has mostly lain on its back learns to crawl on it."""
        pushes = (np.arange(len(self._noise)) % 4 == 0) & (longest_hold > 1)
        noise = self.normal(np.where(pushes, longest_hold, 1))
        uniform: np.ndarray = scipy.special.erf(noise / 2**0.5)
        return np.where(pushes[:, None], np.sign(noise), uniform)

    def get_state(self) -> dict[str, Any]:
        return {"noise": self._noise.copy(), "steps_left": self._steps_left.copy()}

    def set_state(self, state: dict[str, Any]) -> None:
        self._noise, self._steps_left = state["noise"], state["steps_left"]
