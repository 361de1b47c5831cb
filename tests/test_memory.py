import numpy as np
import pytest

from agent.memory import replay, rollout
from agent.memory.returns import lambda_returns, n_step_window
from agent.memory.store import FrameStore
from agent.memory.sum_tree import SumTree
from settings import Settings
from utils import packing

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


class NaiveGames:
    """Plays random games into a store, and keeps each as a plain list."""

    def __init__(self, settings, shape, dtype, rng):
        self.settings, self.shape, self.dtype, self.rng = settings, shape, dtype, rng
        self.make_store = lambda: FrameStore(
            replay.store_capacity(settings), settings.num_envs, settings.frame_stack, shape,
            dtype, settings.compress_replay,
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


@pytest.mark.parametrize("seed", range(24))
def test_replay_equals_a_naive_model_through_wraps_and_restores(seed):
    rng = np.random.default_rng(seed)
    settings = Settings(
        num_envs=int(rng.integers(1, 5)), frame_stack=int(rng.integers(1, 5)), discount=0.5,
        n_step=int(rng.integers(1, 6)), replay_size=int(rng.integers(8, 60)), batch_size=8,
        per=bool(seed % 2), compress_replay=seed % 4 > 1,
    )  # fmt: skip
    shape, dtype = [((3, 2, 1), np.uint8), ((2, 3, 3), np.uint8), ((2,), np.float32)][seed % 3]
    naive = NaiveGames(settings, shape, np.dtype(dtype), rng)
    kind = replay.PrioritizedReplay if settings.per else replay.UniformReplay
    memory, checked, saved = kind(naive.store, settings, rng), 0, {}
    naive.store._chunk_rows = 16
    for round_ in range(120):
        naive.play_round(end_chance=[0.02, 0.2, 1][seed // 8])
        memory.end_round()
        if round_ % 13 == 0:
            chunks = naive.store.chunks()
            saved = {name: saved.get(name) or packing.pack(chunks[name]()) for name in chunks}
        if round_ % 39 == 0:
            states = packing.unpack(packing.pack([naive.store.get_state(), memory.get_state()]))
            naive.store = naive.make_store()
            naive.store._chunk_rows = 16
            naive.store.set_state(states[0], map(packing.unpack, saved.values()))
            memory = kind(naive.store, settings, rng)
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
    settings = Settings(replay_size=capacity, batch_size=3, per_alpha=alpha, frame_stack=1)
    store = FrameStore(replay.store_capacity(settings), 1, 1, (1,), FLOAT)
    memory = kind(store, settings, np.random.default_rng(0))
    store.begin(np.array([0]), np.zeros((1, 1)))
    for _ in range(capacity + 1):
        store.extend([0], [0], [False], np.zeros((1, 1)))
        memory.end_round()
    object.__setattr__(settings, "batch_size", 200_000)
    return memory, np.arange(2, capacity + 2)


@pytest.mark.parametrize("capacity", [3, 1000])
@pytest.mark.parametrize("alpha", [0.0, 0.6])
def test_frequencies_follow_priorities_and_weights_follow_frequencies(capacity, alpha):
    memory, rows = filled_replay(capacity, alpha)
    errors = np.random.default_rng(1).uniform(0.1, 5, capacity)
    memory.update_priorities(rows, errors * np.resize([1, -1], capacity))
    chances = errors**alpha / (errors**alpha).sum()
    batch = memory.sample(beta=0.4)
    np.testing.assert_allclose(np.bincount(batch.rows)[2:], 200_000 * chances, atol=2.5)
    weights = (capacity * chances) ** -0.4
    np.testing.assert_allclose(batch.weights, (weights / weights.max())[batch.rows - 2], rtol=1e-4)
    assert batch.weights.min() > 0 and batch.weights.max() == 1


def test_uniform_replay_draws_each_of_the_last_transitions_equally():
    memory, _ = filled_replay(5, 0.0, replay.UniformReplay)
    shares = np.bincount(memory.sample(beta=1).rows) / 200_000
    np.testing.assert_allclose(shares, [0, 0, 0.2, 0.2, 0.2, 0.2, 0.2], atol=0.005)


def test_a_new_transition_gets_the_highest_priority_so_far():
    memory, rows = filled_replay(3, 1.0)
    memory.update_priorities(rows, np.array([8.0, 1.0, 1.0]))
    memory._store.extend([0], [0], [False], np.zeros((1, 1)))
    memory.end_round()
    shares = np.bincount(memory.sample(beta=1).rows) / 200_000
    np.testing.assert_allclose(shares, [0, 0, 0, 0.1, 0.1, 0.8], atol=1e-3)


def test_the_sum_tree_stays_exact_over_a_million_updates():
    rng, tree, naive = np.random.default_rng(0), SumTree(5001), np.zeros(5001)
    for _ in range(1000):
        indices = 3 * rng.integers(1500, size=1000)
        weights = 10 ** rng.uniform(-6, 3, 1000) * (rng.random(1000) < 0.9)
        tree.set(indices, weights)
        naive[indices] = weights
    assert tree.total == pytest.approx(naive.sum(), rel=1e-13)
    fractions = rng.random(50_000)
    expected = np.searchsorted(naive.cumsum(), fractions * naive.sum(), side="right")
    np.testing.assert_array_equal(tree.find(fractions), expected)
    edges = np.concatenate([[0, 1], naive.cumsum() / naive.sum()])
    assert naive[tree.find(edges)].min() > 0


def test_a_transition_at_84x84_takes_under_7200_bytes():
    settings = Settings(replay_size=100_000, num_envs=16, n_step=5, per=True)
    store = FrameStore(replay.store_capacity(settings), 16, 4, (84, 84, 1), np.dtype(np.uint8))
    tree = replay.PrioritizedReplay(store, settings, None)._tree
    arrays = [store._frames._frames, store._rows, store._following, *tree._levels]
    assert 7056 < sum(array.nbytes for array in arrays) / 100_000 < 7200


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


@pytest.mark.parametrize(("n_step", "expected"), [(1, [5, 6, 7]), (2, [6, 7, 7])])
def test_sarsa_takes_the_real_next_action_or_the_policys_at_a_cut_off(n_step, expected):
    store, rows = one_game([1, 1, 1], actions=[4, 5, 6])
    settings = Settings(algorithm="sarsa", rollout_steps=3, n_step=n_step)
    memory = rollout.Rollout(store, settings, np.random.default_rng(0))
    (batch,) = memory.sarsa_batches(np.array(rows), lambda states: 4 + states[:, 0])
    assert batch.next_actions[batch.rows.argsort()].tolist() == expected
