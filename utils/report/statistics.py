"""Aggregates of scores, their 95% intervals, and a test of whether two agents differ.

Scores in RL are often skewed, or split between runs that learn and runs that do not. Student's
interval and the percentile bootstrap are then too narrow, so each interval here is wider, and is
None where the scores are too few. tests/utils/report/test_error_rates.py simulates them all.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

Interval = tuple[float, float]
ScoresByGame = Sequence[Sequence[float]]  # For each game, each seed's score.

ERROR_RATE = 0.05
# If three runs in ten fail, a sample of ten shows no failure 3% of the time, and of five 17%.
MIN_SCORES = 10
_UNSEEN_EXTREMES = 4  # With fewer, the mean of ten log-normal scores is missed too often.
_SHUFFLES = 20_000


def mean_interval(scores: Sequence[float]) -> Interval | None:
    """Student's interval, widened for skew. Too few scores have none, and nor do equal ones.

    A small sample tends to lack the rare scores of a long tail, so each end moves out by as much
    as a few more scores at that extreme would move the mean."""
    if (count := len(scores)) < MIN_SCORES:
        return None
    mean, share = float(np.mean(scores)), _UNSEEN_EXTREMES / count
    margin = _student(count - 1) * float(np.std(scores, ddof=1)) / math.sqrt(count)
    low = mean - margin - share * (mean - min(scores))
    return _interval(low, mean + margin + share * (max(scores) - mean))


def interquartile_mean(scores_by_game: ScoresByGame) -> float:
    """The mean of the middle half of all runs' scores (Agarwal et al. 2021)."""
    ranked = np.sort(np.concatenate(scores_by_game))
    cut = len(ranked) // 4
    return float(ranked[cut : len(ranked) - cut].mean())


def iqm_interval(scores_by_game: ScoresByGame) -> Interval | None:
    """The mean of the middle half, with each score moved as many ranks as chance could move it.

    This is Woodruff's interval for a quantile, applied to all those between the quartiles. Unlike
    a standard error, it notices a group of failed runs that lies just outside the middle half."""
    if min(map(len, scores_by_game)) < seeds_for_iqm(len(scores_by_game)):
        return None
    ranked = np.sort(np.concatenate(scores_by_game))
    # The variance of the number of runs above each score. Only seeds are random, and games are not.
    variances = sum(len(x) * np.greater.outer(x, ranked).var(0, ddof=1) for x in scores_by_game)
    slack = 1 + np.ceil(_student(len(ranked) - len(scores_by_game)) * np.sqrt(variances))
    ranks, cut = np.arange(len(ranked)), len(ranked) // 4
    middle = ranks[cut : len(ranked) - cut, None]
    # For each rank in the middle half, the lowest and the highest score that could truly have it.
    lowest = np.argmax(ranks + slack >= middle, axis=1)
    highest = np.max(ranks * (ranks - np.roll(slack, 1) <= middle), axis=1)
    return _interval(ranked[lowest].mean(), ranked[highest].mean())


def seeds_for_iqm(games: int) -> int:
    """The fewest seeds of each game that give the interquartile mean an interval."""
    return max(2, math.ceil(MIN_SCORES / games))


def median_of_games(scores_by_game: ScoresByGame) -> float:
    """The median over games of each one's mean over seeds, which most papers report."""
    return float(np.median([np.mean(scores) for scores in scores_by_game]))


def median_interval(scores_by_game: ScoresByGame) -> Interval | None:
    """The medians of the games' own bounds.

    The median may rest on a single game, so every game needs as many seeds as a mean does."""
    if min(map(len, scores_by_game)) < MIN_SCORES:
        return None
    bounds = [mean_interval(scores) or (-math.inf, math.inf) for scores in scores_by_game]
    return _interval(*np.median(bounds, axis=0))


def performance_profile(scores_by_game: ScoresByGame, levels: np.ndarray) -> Any:
    """The share of runs that score above each level. Every game weighs the same."""
    return np.mean([np.greater.outer(x, levels).mean(axis=0) for x in scores_by_game], axis=0)


def probability_of_improvement(one: ScoresByGame, other: ScoresByGame) -> float:
    """That a run of `one` beats a run of `other` on a random game; a tie counts half."""
    leads = [np.sign(np.subtract.outer(x, y)).mean() for x, y in zip(one, other, strict=True)]
    return float(np.mean(leads) + 1) / 2


def improvement_interval(one: ScoresByGame, other: ScoresByGame) -> Interval:
    """Clopper and Pearson's interval, as if each run had met only one run of the other agent.

    The estimate compares every pair of runs, which can only lower its variance."""
    pairs = [min(len(x), len(y)) for x, y in zip(one, other, strict=True)]
    count = len(pairs) ** 2 / sum(1 / n for n in pairs)  # Their sum, if all games have as many.
    wins = probability_of_improvement(one, other) * count
    losses = count - wins
    low = scipy.special.betaincinv(wins, losses + 1, ERROR_RATE / 2) if wins else 0
    high = scipy.special.betaincinv(wins + 1, losses, 1 - ERROR_RATE / 2) if losses else 1
    return float(low), float(high)


def p_value(one: ScoresByGame, other: ScoresByGame) -> float | None:
    """How often equal agents would have a probability of improvement this far from 0.5.

    This is a permutation test that shuffles the runs within each game, so it holds for any
    distribution of scores. It is None if the seeds are so few that no scores could pass it."""
    sizes = [(len(x), len(y)) for x, y in zip(one, other, strict=True)]
    if not _can_pass(sizes):
        return None
    shuffled = np.zeros(_SHUFFLES)
    for game, (x, y) in enumerate(zip(one, other, strict=True)):
        ties = np.unique(np.concatenate([x, y]), return_counts=True)[1]
        shuffled += _shuffled_leads(tuple(ties), len(x), game) / len(sizes)
    lead = abs(probability_of_improvement(one, other) - 0.5)
    return (1 + int(np.sum(abs(shuffled) >= lead - 1e-9))) / (1 + _SHUFFLES)


def seeds_to_compare(games: int) -> int:
    """The fewest seeds of each agent on each game that give a `p_value`."""
    return next(n for n in itertools.count(1) if _can_pass([(n, n)] * games))


def _can_pass(sizes: Sequence[tuple[int, int]]) -> bool:
    """Of all the ways to split the runs between two agents, two are a clean sweep."""
    return 2 / math.prod(math.comb(m + n, m) for m, n in sizes) < ERROR_RATE


@functools.lru_cache(maxsize=128)
def _shuffled_leads(ties: tuple[int, ...], first: int, seed: int) -> np.ndarray:
    """The probability of improvement, less 0.5, of `first` runs drawn at random over the rest.

    It depends only on the ranks. `ties` says how many runs share each score, from the lowest."""
    ranks = scipy.stats.rankdata(np.repeat(range(len(ties)), ties))
    ranks -= ranks.mean()
    shuffles = np.random.default_rng(seed).permuted(np.tile(ranks, (_SHUFFLES, 1)), axis=1)
    return np.asarray(shuffles[:, :first].sum(axis=1) / (first * (len(ranks) - first)))


def _student(degrees_of_freedom: float) -> float:
    return float(scipy.special.stdtrit(degrees_of_freedom, 1 - ERROR_RATE / 2))


def _interval(low: float, high: float) -> Interval | None:
    """Equal scores say nothing of how far off a rare other one lies, so no width means None."""
    is_known = math.isfinite(high - low) and not math.isclose(low, high)
    return (float(low), float(high)) if is_known else None
