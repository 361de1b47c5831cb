"""Intervals and aggregates for scores."""

from collections.abc import Sequence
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
    """A 95% percentile interval, from resampling within each game. It needs two seeds of each."""
    if min(map(len, scores_by_game)) < 2:
        return None
    low, high = scipy.stats.bootstrap(
        scores_by_game, interquartile_mean, n_resamples=_BOOTSTRAP_DRAWS, method="percentile", rng=0
    ).confidence_interval
    return float(low), float(high)
