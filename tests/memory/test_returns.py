import numpy as np
import pytest

from agent.memory.returns import lambda_returns, n_step_window
from tests.memory.games import one_game


@pytest.mark.parametrize(
    ("rewards", "terminal_at", "expected"),
    [
        ([1, 2, 3, 99], None, (2.75, 0.125, 3)),
        ([1, 2, 99], 1, (2, 0, 2)),
        ([1, 2], None, (2, 0.25, 2)),
    ],
    ids=["whole", "terminal", "truncated"],
)
def test_n_step_on_paper(rewards, terminal_at, expected):
    store, rows = one_game(rewards, terminal_at)
    store.begin(np.array([0]), np.array([[50]]))  # A decoy: the next game.
    store.extend([0], [99], [False], np.array([[51]]))
    total, discount, last = n_step_window(store, rows[0], 3, 0.5)
    assert (total[0], discount[0], store.states(last)[0, 0]) == expected


@pytest.mark.parametrize("q_lambda", [0, 0.65, 1])
def test_lambda_returns_equal_the_weighted_sum_of_n_step_returns(q_lambda):
    rng = np.random.default_rng(0)
    rewards, values = rng.normal(size=(2, 9, 6))
    discounts, continues = 0.9 * (rng.random((9, 6)) > 0.15), rng.random((9, 6)) > 0.15
    ours = lambda_returns(rewards, discounts, values, continues, q_lambda)
    for start, env in np.ndindex(9, 6):
        n_step_returns, total, discount = [], 0, 1
        for t in range(start, 9):
            total, discount = total + discount * rewards[t, env], discount * discounts[t, env]
            n_step_returns.append(total + discount * values[t, env])
            if not continues[t, env]:
                break
        *shorter, longest = n_step_returns
        expected = sum((1 - q_lambda) * q_lambda**n * g for n, g in enumerate(shorter))
        assert ours[start, env] == pytest.approx(expected + q_lambda ** len(shorter) * longest)
    if q_lambda == 0:
        np.testing.assert_allclose(ours, rewards + discounts * values)
