import csv
import itertools
import json

import numpy as np
import pytest
import scipy

from benchmarks.published_scores import derive
from tests.helpers import ROOT
from utils.report import published, reference_scores
from utils.report.statistics import (
    interquartile_mean,
    iqm_interval,
    mean_interval,
    median_interval,
    median_of_games,
    p_value,
    performance_profile,
    probability_of_improvement,
    seeds_to_compare,
)

REFERENCE = ROOT.parent / "shared/data/atari57_random_human.csv"


def test_the_interval_of_a_mean_on_paper():
    # The mean and its standard error are 1, and t(9 degrees, 97.5%) is 2.2622.
    expected = (1 - 2.2622 - 0.4 * 1, 1 + 2.2622 + 0.4 * 9)
    assert mean_interval([0] * 9 + [10]) == pytest.approx(expected, abs=1e-4)
    assert mean_interval(range(9)) is None and mean_interval([0.1] * 30) is None


def test_the_median_is_over_the_games_means():
    assert median_of_games([[0, 10], [1, 1], [100, 2]]) == 5
    games = [np.arange(10) + offset for offset in (0, 100, 200)]
    assert median_interval(games) == mean_interval(games[1])
    assert median_interval([games[0], [100] * 10, games[2]])[0] < 10, "equal scores bound nothing"


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean([[1, 900, 3], [4, -50, 2, 7, 100]]) == (2 + 3 + 4 + 7) / 4
    assert interquartile_mean([[5]]) == 5


def test_the_interval_of_the_interquartile_mean_on_paper():
    # The number of runs above a middle score has a standard error of 3.7 to 5.03. Times 1.98,
    # rounded up and plus 1, that is 9 to 11 ranks.
    low, high = iqm_interval([range(100)])
    assert 9 < 49.5 - low == high - 49.5 < 11
    # Between two games that do not overlap it is 0, so one rank of the ten crosses the gap.
    assert iqm_interval([[0] * 10, [100] * 10]) == (40, 60)
    assert iqm_interval([range(20), [4]]) is None


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([5, 6, 7, 8], [1, 2, 3, 4]),
        ([3, 9, 8, 7, 6, 11], [1, 2, 4, 10]),
        ([0, 1, 1, 1, 1], [0] * 6),
    ],
)
def test_on_one_game_the_p_value_is_that_of_the_exact_mann_whitney_test(ours, theirs):
    u = scipy.stats.mannwhitneyu(ours, theirs).statistic
    assert probability_of_improvement([ours], [theirs]) == pytest.approx(
        u / len(ours) / len(theirs)
    )
    pool, size = ours + theirs, len(ours)
    ranks = scipy.stats.rankdata(pool) - (len(pool) + 1) / 2
    sums = np.array([abs(sum(some)) for some in itertools.combinations(ranks, size)])
    assert p_value([ours], [theirs]) == pytest.approx(np.mean(sums >= sums[0]), rel=0.1)


@pytest.mark.parametrize(("games", "seeds"), [(1, 4), (2, 3), (3, 2), (5, 2), (6, 1)])
def test_the_seeds_said_to_be_needed_are_just_enough_for_a_clean_sweep(games, seeds):
    ours, theirs = np.arange(2 * games * seeds).reshape(2, games, seeds)
    assert seeds_to_compare(games) == seeds and p_value(ours, theirs) < 0.05
    assert p_value(ours[:, 1:], theirs[:, 1:]) is None


@pytest.mark.skipif(not REFERENCE.exists(), reason="the reference table is not at hand")
def test_reference_scores_equal_their_source():
    with REFERENCE.open() as file:
        rows = list(csv.DictReader(file))
    table = {row["game"]: (float(row["random"]), float(row["human"])) for row in rows}
    assert table == reference_scores.RANDOM_AND_HUMAN


def test_all_57_games_go_by_their_rom_names():
    from agent.envs import ids

    names = list(reference_scores.RANDOM_AND_HUMAN)
    assert len(names) == 57 and [ids.parse(name).rom for name in names] == names


def test_a_performance_profile_weighs_games_equally():
    shares = performance_profile([[0.1, 0.5, 0.9, 2.0], [0.6]], np.array([0, 0.5, 0.7, 2]))
    assert shares.tolist() == [1, (0.5 + 1) / 2, 0.25, 0]


def test_published_scores_are_means_over_runs_at_the_end_of_an_iteration(tmp_path):
    rows = [
        {"Agent": "Quantile (JAX)", "Iteration": i, "Value": x} for i, x in ((0, 1), (0, 2), (3, 7))
    ]
    (tmp_path / "pong.json").write_text(json.dumps(rows))
    assert json.loads(derive(tmp_path))["games"]["pong"]["QR-DQN"][:3] == [1.5, None, 7]
    # The mean of the five runs that benchmarks/dopamine.py lists.
    assert published.nearest("breakout", 900_000)[1]["DQN (Adam)"] == 18.9
