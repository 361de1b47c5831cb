"""Seeded simulations of every interval and comparison: how often it errs, and what it finds."""

import itertools

import numpy as np
import pytest
import scipy

from utils.report import statistics

SEEDS = (2, 3, 5, 10)
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.exponential(size=size),
    "long tail": lambda rng, size: rng.lognormal(size=size),
    "half fail": lambda rng, size: rng.normal(3.0 * (rng.random(size) < 0.5), 0.15),
    "30% fail": lambda rng, size: rng.normal(3.0 * (rng.random(size) < 0.7), 0.15),
    "win or lose": lambda rng, size: rng.choice([-1.0, 0, 1], size, p=[0.49, 0.09, 0.42]),
    "rare win": lambda rng, size: 1.0 * (rng.random(size) < 0.1),
}
# Each game's offset and scale.
SUITES = {
    "one game": [(0, 1)],
    "like games": [(0, 1)] * 3,
    "unlike games": [(0, 0.1), (2, 0.2), (5, 3), (20, 0.1), (50, 10)],
    "one game decides": [(0, 0.01), (0, 0.01), (0, 1), (9, 0.01), (9, 0.01)],
    "ten games": [(0, 1)] * 10,
}
every_shape = pytest.mark.parametrize("shape", SHAPES)


def draw(rng, shape, suite, trials, seeds):
    """Scores by trial, game and seed."""
    offsets, scales = np.array(SUITES[suite]).T[:, :, None]
    return offsets + scales * SHAPES[shape](rng, (trials, len(offsets), seeds))


def miss_rate(intervals, truth):
    return np.mean([bool(x) and not x[0] - 1e-9 <= truth <= x[1] + 1e-9 for x in intervals])


def differ(one, other):
    return (statistics.p_value(one, other) or 1) < 0.05


@every_shape
def test_the_interval_of_a_mean_over_seeds_or_episodes_holds_it(shape):
    rng = np.random.default_rng(0)
    truth = SHAPES[shape](rng, 10**6).mean()
    for count in (*SEEDS, 30, 100):
        intervals = map(statistics.mean_interval, SHAPES[shape](rng, (2000, count)))
        assert miss_rate(intervals, truth) <= 0.05, count


@pytest.mark.slow
@every_shape
def test_the_intervals_across_games_hold_the_iqm_and_the_median(shape):
    rng = np.random.default_rng(0)
    for suite in SUITES:
        (population,) = draw(rng, shape, suite, 1, 100_000)
        iqm = scipy.stats.trim_mean(population, 0.25, axis=None)
        median = np.median(population.mean(axis=1))
        for seeds in SEEDS:
            trials = draw(rng, shape, suite, 400, seeds)
            assert miss_rate(map(statistics.iqm_interval, trials), iqm) <= 0.05, (suite, seeds)
            missed = miss_rate(map(statistics.median_interval, trials), median)
            assert missed <= 0.05, (suite, seeds)


@every_shape
def test_the_interval_holds_the_probability_of_improvement(shape):
    """Against an equal agent, a better one, and one so steady that only our runs decide."""
    rng = np.random.default_rng(0)
    for suite, shift, scale in [("one game", 0.5, 0.01), ("like games", 0, 1), ("ten games", 1, 1)]:
        ours, theirs = draw(rng, shape, suite, 2, 100_000)
        truth = np.mean(np.sign(ours - (shift + scale * theirs)) + 1) / 2
        for seeds in SEEDS:
            ours, theirs = (draw(rng, shape, suite, 400, seeds) for _ in range(2))
            intervals = map(statistics.improvement_interval, ours, shift + scale * theirs)
            assert miss_rate(intervals, truth) <= 0.05, (suite, seeds)


@pytest.mark.parametrize(
    "pools",
    [[range(4)], [range(6)], [range(8)], [range(10)], [[0, 0, 0, 0, 0, 1, 1, 1, 1, 9]],
     [range(4)] * 2, [range(4)] * 3, [range(6)] * 2, [range(2)] * 6, [range(3), range(7)]],
)  # fmt: skip
def test_at_most_one_split_in_twenty_of_the_same_runs_is_called_different(pools):
    """Between equal agents all splits are equally likely, so this is the exact error rate."""
    splits = [
        [(x[: len(x) // 2], x[len(x) // 2 :]) for x in orders(np.array(pool))] for pool in pools
    ]
    verdicts = [differ(*zip(*games, strict=True)) for games in itertools.product(*splits)]
    assert np.mean(verdicts) <= 0.05


def orders(pool):
    for first in itertools.combinations(range(len(pool)), len(pool) // 2):
        yield np.concatenate([pool[list(first)], np.delete(pool, first)])


@every_shape
def test_equal_agents_are_seldom_called_different(shape):
    """The test uses nearly all of its 5%, so a count can only be checked against chance."""
    rng, trials = np.random.default_rng(0), 150
    for suite, seeds in itertools.product(("one game", "like games"), SEEDS):
        wrong = sum(map(differ, *(draw(rng, shape, suite, trials, seeds) for _ in range(2))))
        assert wrong <= scipy.stats.binom.ppf(0.999, trials, 0.05), (suite, seeds)


@pytest.mark.parametrize("shape", ["normal", "skewed", "30% fail"])
@pytest.mark.parametrize(
    ("suite", "seeds", "lead"),
    [("one game", 5, 3), ("one game", 10, 2.2), ("one game", 30, 1), ("like games", 3, 2.2)],
)
def test_a_real_difference_is_found(shape, suite, seeds, lead):
    """`lead` is in standard deviations."""
    rng = np.random.default_rng(0)
    ours, theirs = (draw(rng, shape, suite, 100, seeds) for _ in range(2))
    assert np.mean(list(map(differ, ours + lead * ours.std(), theirs))) >= 0.8


@pytest.mark.parametrize(
    "interval",
    [statistics.iqm_interval, statistics.median_interval, lambda x: statistics.mean_interval(x[0])],
)
@pytest.mark.parametrize(("seeds", "lead"), [(10, 2), (100, 0.5)])
def test_intervals_are_narrow_enough_to_show_a_real_difference(interval, seeds, lead):
    trials = lead + draw(np.random.default_rng(0), "normal", "like games", 100, seeds)
    assert np.mean([interval(scores)[0] > 0 for scores in trials]) >= 0.9
