import numpy as np
import pytest

from agent.memory.sum_tree import SumTree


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
