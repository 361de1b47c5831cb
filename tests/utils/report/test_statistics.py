import csv
import json

import numpy as np
import pytest

from benchmarks.published_scores import derive
from tests.helpers import ROOT
from utils.report import published, reference_scores
from utils.report.statistics import (
    interquartile_mean,
    iqm_interval,
    mean_interval,
    median_interval,
    median_of_games,
    performance_profile,
)

REFERENCE = ROOT.parent / "shared/data/atari57_random_human.csv"


def test_the_interval_of_a_mean_on_paper():
    # Standard error sqrt(2.5 / 5); t(4 degrees, 97.5%) = 2.7764.
    assert mean_interval([1, 2, 3, 4, 5]) == pytest.approx((1.03676, 4.96324), abs=1e-4)
    assert mean_interval([7, 7]) == (7, 7) and mean_interval([7]) is None


def test_the_median_is_over_the_games_means():
    assert median_of_games([0, 10], [1, 1], [100, 2]) == 5
    # The middle game's mean is 0, 5 or 10, and at 0 the second game takes its place.
    assert median_interval([[0, 10], [1, 1], [100, 200]]) == (1, 10)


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


def test_a_performance_profile_weighs_games_equally():
    shares = performance_profile([[0.1, 0.5, 0.9, 2.0], [0.6]], np.array([0, 0.5, 0.7, 2]))
    assert shares.tolist() == [1, (0.5 + 1) / 2, 0.25, 0]


def test_published_scores_are_means_over_runs_at_the_end_of_an_iteration(tmp_path):
    rows = [
        {"Agent": "Quantile (JAX)", "Iteration": i, "Value": x} for i, x in ((0, 1), (0, 2), (3, 7))
    ]
    (tmp_path / "pong.json").write_text(json.dumps(rows))
    assert json.loads(derive(tmp_path))["games"]["pong"]["QR-DQN"][:3] == [1.5, None, 7]
    # As benchmarks/reproduce.py has them from the same source.
    assert published.nearest("breakout", 900_000)[1]["DQN (Adam)"] == 18.9
