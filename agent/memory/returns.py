"""Transitions and returns, read out of the frame store."""

from dataclasses import dataclass

import numpy as np

from agent.memory.store import NO_ROW, FrameStore


@dataclass
class Batch:
    """Transitions whose target is `rewards + discounts * value(next_states)`."""

    rows: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    discounts: np.ndarray | None = None  # None where `rewards` is the whole return.
    next_states: np.ndarray | None = None
    next_actions: np.ndarray | None = None  # SARSA's.
    weights: np.ndarray | None = None  # Prioritized replay's.
    probs: np.ndarray | None = None  # Where `rewards` holds several possible whole returns.
    next_rows: np.ndarray | None = None  # Where `next_states` end.


def n_step_window(
    store: FrameStore, rows: np.ndarray, n_step: int, discount: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Discounted rewards from the steps `rows` on, the discount left, and each window's last row.

    A window stops early at a terminal, which leaves no discount, and at a game that was cut off,
    which bootstraps from its true last frame.
    """
    rewards, discounts = np.zeros(len(rows)), np.ones(len(rows))
    last, running = rows, np.ones(len(rows), bool)
    for offset in range(n_step):
        if offset:
            following = store.following(last)
            running &= following != NO_ROW
            last = np.where(running, following, last)
        step = store.records(last)
        rewards += running * discounts * step["reward"]
        discounts *= np.where(running, discount * ~step["terminal"], 1.0)
        running &= ~step["terminal"]
    return rewards.astype(np.float32), discounts.astype(np.float32), last


def n_step_batch(store: FrameStore, rows: np.ndarray, n_step: int, discount: float) -> Batch:
    rewards, discounts, last = n_step_window(store, rows, n_step, discount)
    first = store.records(rows)
    states, next_states = store.states(first["previous"]), store.states(last)
    return Batch(rows, states, first["action"], rewards, discounts, next_states, next_rows=last)


def lambda_returns(
    rewards: np.ndarray,
    discounts: np.ndarray,
    next_values: np.ndarray,
    continues: np.ndarray,
    q_lambda: float,
) -> np.ndarray:
    """Peng's Q(lambda) over [time, env] arrays, as in PQN (Gallici et al. 2025).

    G[t] = r[t] + discount[t] * ((1 - lambda) * max Q(s[t+1]) + lambda * G[t+1]), where step t+1
    `continues` the same game within the rollout; elsewhere it is the one-step target.
    """
    returns = np.empty_like(next_values)
    later = next_values[-1]
    for t in reversed(range(len(rewards))):
        mixed = next_values[t] + q_lambda * continues[t] * (later - next_values[t])
        later = returns[t] = rewards[t] + discounts[t] * mixed
    return returns


def truncated_lambda_returns(
    rewards: np.ndarray,
    discounts: np.ndarray,
    next_values: np.ndarray,
    lambdas: np.ndarray,
    horizon: int,
) -> np.ndarray:
    """The same, summing at most `horizon` rewards. Arrays are [time, ...] and broadcast.

    `lambdas[t]` is 0 where step t+1 is another game's. With lambdas of 1 these are n-step returns.
    """
    returns = rewards + discounts * next_values
    one_step, carried = returns[:-1].copy(), (discounts * lambdas)[:-1]
    for _ in range(min(horizon, len(returns)) - 1):
        returns[:-1] = one_step + carried * (returns[1:] - next_values[:-1])
    return np.asarray(returns)
