from types import SimpleNamespace

import numpy as np
import pytest

from agent.algorithms.now import Now
from tests.memory.games import one_game
from tests.rig import Rig


@pytest.mark.parametrize(("n_step", "expected"), [(1, [5, 6, 7]), (2, [6, 7, 7])])
def test_sarsa_takes_the_real_next_action_or_the_policys_at_a_cut_off(n_step, expected):
    store, rows = one_game([1, 1, 1], actions=[4, 5, 6])
    sarsa = Rig(algorithm="sarsa", n_step=n_step).algorithm
    sarsa.store = store
    sarsa.explorer = SimpleNamespace(choose=lambda q_values, states, now: 4 + states[:, 0])
    assert sarsa.next_actions(np.ravel(rows), Now(0, 1)).tolist() == expected
