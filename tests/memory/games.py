"""Small frame stores with known contents."""

import numpy as np

from agent.memory.store import FrameStore

FLOAT = np.dtype(np.float32)


def one_game(rewards, terminal_at=None, actions=None):
    """A store with one env, whose frame t is [t]; returns it and its steps' rows."""
    store = FrameStore(100, 1, 1, (1,), FLOAT)
    store.begin(np.array([0]), np.zeros((1, 1)))
    rows = [
        store.extend(
            [actions[t] if actions else 0], [reward], [t == terminal_at], np.array([[t + 1]])
        )
        for t, reward in enumerate(rewards)
    ]
    return store, rows
