"""Intervals and aggregates for scores."""

from collections.abc import Sequence

import numpy as np
from scipy import special

_BOOTSTRAP_DRAWS = 5000


def mean_interval(scores: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean. One score has none."""
    if len(scores) < 2:
        return None
    error = np.std(scores, ddof=1) / np.sqrt(len(scores))
    half = special.stdtrit(len(scores) - 1, 0.975) * error
    return float(np.mean(scores) - half), float(np.mean(scores) + half)


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """The mean of the middle half along the last axis (Agarwal et al. 2021)."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


def stratified_iqm(scores_by_game: Sequence[Sequence[float]]) -> tuple[float, float, float]:
    """The IQM of all runs, and a 95% percentile interval from resampling within each game."""
    rng = np.random.default_rng(0)
    draws = [rng.choice(scores, (_BOOTSTRAP_DRAWS, len(scores))) for scores in scores_by_game]
    low, high = np.percentile(interquartile_mean(np.hstack(draws)), [2.5, 97.5])
    return float(interquartile_mean(np.concatenate(scores_by_game))), float(low), float(high)
