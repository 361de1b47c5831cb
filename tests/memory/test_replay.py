import tracemalloc

import numpy as np
import pytest

from agent.algorithms import algorithm_of
from agent.memory import replay
from agent.memory.store import FrameStore
from settings import Settings, pick
from tests.memory.games import FLOAT
from utils.checkpoints import packing


class NaiveGames:
    """Plays random games into a store, and keeps each as a plain list."""

    def __init__(self, settings, shape, dtype, rng):
        self.settings, self.shape, self.dtype, self.rng = settings, shape, dtype, rng
        self.make_store = lambda: FrameStore(
            algorithm_of(settings).store_capacity(settings), settings.num_envs,
            settings.frame_stack, shape, dtype, settings.compress_replay,
        )  # fmt: skip
        self.store, self.games, self.by_row = self.make_store(), {}, {}
        self.begin(np.arange(settings.num_envs))

    def frames(self, count):
        return self.rng.integers(256, size=(count, *self.shape)).astype(self.dtype)

    def begin(self, envs):
        frames = self.frames(len(envs))
        self.store.begin(envs, frames)
        self.games |= {env: [{"frame": frame}] for env, frame in zip(envs, frames, strict=True)}

    def play_round(self, end_chance):
        count, rng = self.settings.num_envs, self.rng
        actions, rewards = rng.integers(9, size=count), rng.integers(-3, 4, size=count)
        terminals, frames = rng.random(count) < 0.15, self.frames(count)
        for env, row in enumerate(self.store.extend(actions, rewards, terminals, frames)):
            game = self.games[env]
            game.append(
                dict(frame=frames[env], a=actions[env], r=rewards[env], over=terminals[env])
            )
            self.by_row[row] = game, len(game) - 1
        self.begin(np.flatnonzero(rng.random(count) < end_chance))

    def transition(self, row):
        game, first = self.by_row[row]
        total, discount = 0, 1
        for last in range(first, min(first + self.settings.n_step, len(game))):
            total += discount * game[last]["r"]
            discount *= 0 if game[last]["over"] else self.settings.discount
            if game[last]["over"]:
                break
        else:
            in_play = any(game is current for current in self.games.values())
            assert not in_play or last - first + 1 == self.settings.n_step, "an unfinished window"
        return (
            self.stack(game, first - 1),
            game[first]["a"],
            total,
            discount,
            self.stack(game, last),
        )

    def stack(self, game, t):
        past = range(t - self.settings.frame_stack + 1, t + 1)
        return np.concatenate([game[max(i, 0)]["frame"] for i in past], axis=-1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_replay_equals_a_naive_model_through_wraps_and_restores(seed, monkeypatch):
    monkeypatch.setattr("agent.memory.store._MAX_CHUNK_ROWS", 16)
    rng = np.random.default_rng(seed)
    settings = Settings(
        num_envs=int(rng.integers(1, 5)), frame_stack=int(rng.integers(1, 5)), discount=0.5,
        n_step=int(rng.integers(1, 6)), replay_size=int(rng.integers(8, 60)), batch_size=8,
        per=bool(seed % 2), compress_replay=seed % 4 > 1,
    )  # fmt: skip
    shape, dtype = [((3, 2, 1), np.uint8), ((2, 3, 3), np.uint8), ((2,), np.float32)][seed % 3]
    naive = NaiveGames(settings, shape, np.dtype(dtype), rng)
    kind = replay.PrioritizedReplay if settings.per else replay.UniformReplay
    memory, checked, saved = kind(naive.store, pick(replay.ReplaySettings, settings), rng), 0, {}
    for round_ in range(120):
        naive.play_round(end_chance=[0.02, 0.2, 1][seed // 8])
        memory.end_round()
        if round_ % 13 == 0:
            chunks = naive.store.chunks()
            saved = {name: saved.get(name) or packing.pack(chunks[name]()) for name in chunks}
        if round_ % 39 == 0:
            states = packing.unpack(packing.pack([naive.store.get_state(), memory.get_state()]))
            naive.store = naive.make_store()
            naive.store.set_state(states[0], map(packing.unpack, saved.values()))
            memory = kind(naive.store, pick(replay.ReplaySettings, settings), rng)
            memory.set_state(states[1])
        if not memory.can_sample():
            continue
        batch = memory.sample(beta=0.5)
        if isinstance(memory, replay.PrioritizedReplay):
            memory.update_priorities(batch.rows, rng.random(8))
        fields = batch.states, batch.actions, batch.rewards, batch.discounts, batch.next_states
        for row, *ours in zip(batch.rows, *fields, strict=True):
            np.testing.assert_equal(tuple(ours), naive.transition(row))
            checked += 1
    assert checked > 800


def filled_replay(capacity, alpha, kind=replay.PrioritizedReplay):
    settings = replay.ReplaySettings(capacity, 200_000, 1, 0.99, alpha, num_envs=1)
    store = FrameStore(settings.store_capacity(frame_stack=1), 1, 1, (1,), FLOAT)
    memory = kind(store, settings, np.random.default_rng(0))
    store.begin(np.array([0]), np.zeros((1, 1)))
    for _ in range(capacity + 1):
        store.extend([0], [0], [False], np.zeros((1, 1)))
        memory.end_round()
    return memory, store, np.arange(2, capacity + 2)


@pytest.mark.parametrize("capacity", [3, 1000])
@pytest.mark.parametrize("alpha", [0.0, 0.6])
def test_frequencies_follow_priorities_and_weights_follow_frequencies(capacity, alpha):
    memory, _, rows = filled_replay(capacity, alpha)
    errors = np.random.default_rng(1).uniform(0.1, 5, capacity)
    memory.update_priorities(rows, errors * np.resize([1, -1], capacity))
    chances = errors**alpha / (errors**alpha).sum()
    batch = memory.sample(beta=0.4)
    np.testing.assert_allclose(np.bincount(batch.rows)[2:], 200_000 * chances, atol=2.5)
    weights = (capacity * chances) ** -0.4
    np.testing.assert_allclose(batch.weights, (weights / weights.max())[batch.rows - 2], rtol=1e-4)
    assert batch.weights.min() > 0 and batch.weights.max() == 1


def test_uniform_replay_draws_each_of_the_last_transitions_equally():
    memory, *_ = filled_replay(5, 0.0, replay.UniformReplay)
    shares = np.bincount(memory.sample(beta=1).rows) / 200_000
    np.testing.assert_allclose(shares, [0, 0, 0.2, 0.2, 0.2, 0.2, 0.2], atol=0.005)


def test_a_new_transition_gets_the_highest_priority_so_far():
    memory, store, rows = filled_replay(3, 1.0)
    memory.update_priorities(rows, np.array([8.0, 1.0, 1.0]))
    store.extend([0], [0], [False], np.zeros((1, 1)))
    memory.end_round()
    shares = np.bincount(memory.sample(beta=1).rows) / 200_000
    np.testing.assert_allclose(shares, [0, 0, 0, 0.1, 0.1, 0.8], atol=1e-3)


def test_a_transition_at_84x84_takes_under_7200_bytes():
    settings = Settings(replay_size=100_000, num_envs=16, n_step=5, per=True)
    tracemalloc.start()
    store = FrameStore(
        algorithm_of(settings).store_capacity(settings), 16, 4, (84, 84, 1), np.dtype(np.uint8)
    )
    replay.PrioritizedReplay(store, pick(replay.ReplaySettings, settings), None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 84 * 84 < peak / 100_000 < 7200


@pytest.mark.parametrize(
    ("power", "learned"),
    [(1, [0, 0.25, 1, 16, -4]), (0.5, [0, 0.5, 1, 4, -2]), (0, [0, 1, 1, 1, -1])],
)
def test_rewards_are_learned_in_their_unit_to_a_power_and_saved_as_they_came(power, learned):
    store, frames = FrameStore(99, 5, 1, (1,), FLOAT, reward_power=power), np.zeros((5, 1))
    rewards, store.reward_unit = [0, 2, 8, 128, -32], 8
    store.begin(np.arange(5), frames)
    rows = store.extend(np.zeros(5), np.array(rewards), np.zeros(5), frames)
    assert store.records(rows)["reward"].tolist() == learned
    (saved,) = store.chunks().values()
    assert saved()["records"]["reward"][rows].tolist() == rewards
