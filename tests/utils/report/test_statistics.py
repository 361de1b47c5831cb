import csv

import numpy as np
import pytest

from tests.helpers import ROOT
from utils.report import reference_scores
from utils.report.statistics import interquartile_mean, iqm_interval, mean_interval

REFERENCE = ROOT.parent / "shared/data/atari57_random_human.csv"


def test_the_interval_of_a_mean_on_paper():
    # Standard error sqrt(2.5 / 5); t(4 degrees, 97.5%) = 2.7764.
    assert mean_interval([1, 2, 3, 4, 5]) == pytest.approx((1.03676, 4.96324), abs=1e-4)
    assert mean_interval([7, 7]) == (7, 7) and mean_interval([7]) is None


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean([1, 900, 3], [4, -50, 2, 7, 100]) == (2 + 3 + 4 + 7) / 4
    assert interquartile_mean([5]) == 5


def test_the_interval_equals_a_naive_bootstrap_within_each_game():
    rng = np.random.default_rng(1)
    by_game = [rng.normal(mean, 0.3, seeds) for mean, seeds in ((0, 5), (1, 8), (1.5, 3), (9, 4))]
    draws = np.sort(np.hstack([rng.choice(x, (20_000, len(x))) for x in by_game]))
    naive = np.percentile(draws[:, 5:15].mean(axis=1), [2.5, 97.5])
    assert iqm_interval(by_game) == pytest.approx(naive, abs=0.015)
    assert iqm_interval([[0, 0], [4, 4]]) == (2, 2), "games are never mixed"
    assert iqm_interval([[0, 1], [4]]) is None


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
