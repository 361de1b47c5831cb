"""Fresh rollouts, for the algorithms that use no replay."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from agent.memory.returns import Batch, lambda_returns, n_step_batch, n_step_window
from agent.memory.store import NO_ROW, FrameStore, rows_per_round
from settings import Settings

StatesFunction = Callable[[np.ndarray], np.ndarray]


def _rounds_held(settings: Settings) -> int:
    """SARSA waits n more rounds, for its windows to fill and their next actions to be taken."""
    return settings.rollout_steps + (settings.n_step if settings.algorithm == "sarsa" else 0)


def store_capacity(settings: Settings) -> int:
    rounds = _rounds_held(settings) + settings.frame_stack + 1
    return rounds * rows_per_round(settings.num_envs)


class Rollout:
    def __init__(self, store: FrameStore, settings: Settings, rng: np.random.Generator) -> None:
        self._store, self._settings, self._rng = store, settings, rng
        self._rounds: list[np.ndarray] = []

    def add_round(self, rows: np.ndarray) -> None:
        self._rounds.append(rows)

    @property
    def is_ready(self) -> bool:
        return len(self._rounds) >= _rounds_held(self._settings)

    def take(self) -> np.ndarray:
        """The ready rollout's rows, [time, env]. Each is handed out once."""
        rows = np.array(self._rounds[: self._settings.rollout_steps])
        del self._rounds[: self._settings.rollout_steps]
        return rows

    def sarsa_batches(self, rows: np.ndarray, choose: StatesFunction) -> Iterator[Batch]:
        """`choose` gives the policy's action where a game was cut off before one was taken."""
        store, rows = self._store, rows.ravel()
        n_step, discount = self._settings.n_step, self._settings.discount
        _, discounts, last = n_step_window(store, rows, n_step, discount)
        following = store.following(last)
        next_actions = np.where(following == NO_ROW, 0, store.records(following)["action"])
        if (cut_off := (following == NO_ROW) & (discounts > 0)).any():
            next_actions[cut_off] = choose(store.states(last[cut_off]))
        for picked in self._minibatches(len(rows)):
            batch = n_step_batch(store, rows[picked], n_step, discount)
            batch.next_actions = next_actions[picked]
            yield batch

    def lambda_batches(self, rows: np.ndarray, q_values: StatesFunction) -> Iterator[Batch]:
        """Returns are computed once, before the first update moves the weights."""
        store, steps = self._store, self._store.records(rows)
        returns = lambda_returns(
            rewards=steps["reward"],
            discounts=self._settings.discount * ~steps["terminal"],
            next_values=np.array([q_values(store.states(row)).max(axis=1) for row in rows]),
            continues=store.following(rows) != NO_ROW,
            q_lambda=self._settings.q_lambda,
        ).ravel()
        rows, steps = rows.ravel(), steps.ravel()
        for picked in self._minibatches(len(rows)):
            states = store.states(steps["previous"][picked])
            yield Batch(rows[picked], states, steps["action"][picked], returns[picked])

    def get_state(self) -> dict[str, Any]:
        return {"rounds": np.array(self._rounds, np.int64)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._rounds = list(state["rounds"])

    def _minibatches(self, count: int) -> Iterator[np.ndarray]:
        parts = max(1, count // self._settings.batch_size)
        for _ in range(self._settings.rollout_epochs):
            yield from np.array_split(self._rng.permutation(count), parts)
