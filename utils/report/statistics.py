"""Intervals and aggregates for scores."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy

_BOOTSTRAP_DRAWS = 5000


def mean_interval(scores: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean. One score has none."""
    if len(scores) < 2:
        return None
    # Scaled here, because SciPy gives NaN for a scale of 0, as when all scores are equal.
    unit = np.array(scipy.stats.t.interval(0.95, len(scores) - 1))
    low, high = np.mean(scores) + unit * np.std(scores, ddof=1) / np.sqrt(len(scores))
    return float(low), float(high)


def interquartile_mean(*scores_by_game: Any, axis: int = -1) -> Any:
    """The mean of the middle half of all runs' scores (Agarwal et al. 2021)."""
    return scipy.stats.trim_mean(np.concatenate(scores_by_game, axis), 0.25, axis)


def iqm_interval(scores_by_game: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    return _bootstrap_interval(scores_by_game, interquartile_mean)


def median_of_games(*scores_by_game: Any, axis: int = -1) -> Any:
    """The median over games of each one's mean over seeds, which most papers report."""
    return np.median([np.mean(scores, axis) for scores in scores_by_game], axis=0)


def median_interval(scores_by_game: Sequence[Sequence[float]]) -> tuple[float, float] | None:
    return _bootstrap_interval(scores_by_game, median_of_games)


def performance_profile(scores_by_game: Sequence[Sequence[float]], levels: np.ndarray) -> Any:
    """The share of runs that score above each level. Every game weighs the same."""
    return np.mean([np.greater.outer(x, levels).mean(axis=0) for x in scores_by_game], axis=0)


def probability_of_improvement(*scores_by_game: Any, axis: int = -1) -> Any:
    """That a run of one recipe beats a run of another on a random game; a tie counts half.

    The arguments are the first one's scores in each game, and then the other's."""
    half, chances = len(scores_by_game) // 2, []
    for x, y in zip(scores_by_game[:half], scores_by_game[half:], strict=True):
        x, y = (np.moveaxis(np.asarray(scores), axis, -1) for scores in (x, y))
        chances.append((np.sign(x[..., :, None] - y[..., None, :]).mean(axis=(-2, -1)) + 1) / 2)
    return np.mean(chances, axis=0)


def improvement_interval(
    one: Sequence[Sequence[float]], other: Sequence[Sequence[float]]
) -> tuple[float, float] | None:
    return _bootstrap_interval([*one, *other], probability_of_improvement)


def _bootstrap_interval(
    samples: Sequence[Sequence[float]], statistic: Callable[..., Any]
) -> tuple[float, float] | None:
    """A 95% percentile interval, from resampling within each game. It needs two seeds of each."""
    if min(map(len, samples)) < 2:
        return None
    low, high = scipy.stats.bootstrap(
        samples, statistic, n_resamples=_BOOTSTRAP_DRAWS, batch=500, method="percentile", rng=0
    ).confidence_interval
    return float(low), float(high)
