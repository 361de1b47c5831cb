import numpy as np
import pytest

from agent.memory.blocks import BlockReplay, BlockSettings
from agent.memory.kept_returns import KeptReturns
from agent.memory.store import FrameStore
from tests.memory.games import FLOAT

NONE = np.zeros(0, int)


def filled(per, rounds=25):
    """Two envs, whose frames are [round, env]. The last 20 rows are rounds 15 to 24."""
    store = FrameStore(99, 2, 1, (2,), FLOAT)
    replay = BlockReplay(store, BlockSettings(20, 1.0, 0, 3, 2, per, 1.0), np.random.default_rng(0))
    store.begin(np.arange(2), np.zeros((2, 2)))
    for t in range(rounds):
        replay.add_round(store.extend([0, 0], [0, 0], [0, 0], np.array([[t, 0], [t, 1]])))
    return store, replay


@pytest.mark.parametrize("per", [False, True])
def test_a_block_is_one_envs_consecutive_steps_and_the_newest_come_first(per):
    store, replay = filled(per)
    rounds, envs = store.frames(replay.sample(2000, np.array([1]), beta=1).rows).transpose(2, 0, 1)
    assert (rounds[:, 0].tolist(), envs[0, 0]) == ([22, 23, 24], 1)
    assert (np.diff(rounds, axis=0) == 1).all() and (envs == envs[0]).all()
    assert set(rounds[0]) == set(range(15, 23)) and set(envs[0]) == {0, 1}
    assert not filled(per, rounds=2)[1].can_sample() and filled(per, rounds=3)[1].can_sample()


def test_a_blocks_chance_is_the_sum_of_its_priorities_and_its_weight_undoes_that():
    store, replay = filled(per=True)
    blocks = replay.sample(500, NONE, beta=1)
    chosen = (store.frames(blocks.rows) == [19, 1]).all(axis=2)
    replay.update_priorities(blocks.places[chosen][:1], np.array([11.0]))
    blocks = replay.sample(90_000, NONE, beta=1)
    rounds, envs = store.frames(blocks.rows[0]).T
    for start, env, mass in ((18, 1, 13), (18, 0, 3), (20, 1, 3)):
        drawn = (rounds == start) & (envs == env)
        assert drawn.mean() == pytest.approx(mass / 3 / 30, rel=0.05)
        np.testing.assert_allclose(blocks.weights[:, drawn], (30 / 20) / (mass / 3), rtol=1e-4)


def test_a_phase_hands_out_each_of_the_last_phases_examples_once():
    kept = KeptReturns(atoms=1, batch_size=4, rng=np.random.default_rng(0))
    kept.add(row=np.arange(8).reshape(2, 4))
    assert kept.take_batch() is None
    kept.begin_phase()
    kept.add(row=np.arange(50, 53))
    first = kept.take_batch()["row"]
    kept.begin_phase()  # Three examples make no batch, so the phase goes on.
    rows = [*first, *kept.take_batch()["row"]]
    assert sorted(rows) == [*range(8)] != rows and kept.take_batch() is None
