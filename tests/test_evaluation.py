import csv
import statistics

import numpy as np
import pytest
import scipy.stats

from agent import games
from agent.modes.stopping import why_finished
from settings import Settings
from tests.helpers import CARTPOLE, PONG, ROOT, assert_same_run, play_variables, read_csv, read_json
from utils import reference_scores
from utils.statistics import interquartile_mean, mean_interval, stratified_iqm
from utils.stop_request import StopRequest

REFERENCE = ROOT.parent / "shared/data/atari57_random_human.csv"


def test_evaluation_json_states_scores_step_and_protocol(cli):
    run = cli.train(PONG, "--env=PongNoFrameskip-v4 --steps=60")
    flags = "--eval_env=pong --eval_epsilon=0.5 --eval_seed=4 --eval_max_frames=900"
    result = cli.ok("--mode=evaluate --episodes=4", flags)
    evaluation = read_json(run / "evaluation.json")
    assert len(evaluation["scores"]) == 4 and (evaluation["step"], evaluation["truncated"]) == (
        60,
        4,
    )
    assert evaluation["mean"] == statistics.mean(evaluation["scores"])
    assert evaluation["human_normalized"] == pytest.approx((evaluation["mean"] + 20.7) / 35.3)
    assert evaluation["protocol"] == dict(
        env="ALE/Pong-v5", frame_skip=4, sticky=0.25, noop_max=30, max_frames=900, epsilon=0.5,
        seed=4, full_action_space=False,
    )  # fmt: skip
    assert f"Mean: {evaluation['mean']:.2f} (95% interval" in result.out
    assert "not a spelling" in cli.refused("--mode=evaluate --eval_env=Boxing")


def scores(count, parallel):
    settings = Settings(env="tests.toy_envs:Lottery-v0")
    played = games.play_games(settings, lambda states: np.zeros((len(states), 2)), count, parallel)
    return [score for _, score in sorted((g.index, g.score) for g in played if g.over)]


def test_parallel_games_have_no_bias_toward_short_ones():
    assert scores(20, parallel=16) == scores(20, parallel=1) == scores(400, parallel=7)[:20]
    assert np.mean(scores(400, parallel=16)) == pytest.approx(20.5, abs=2.5)


def test_training_keeps_the_best_checkpoint_and_resumes_its_evaluations_exactly(cli):
    flags = CARTPOLE, "--eval_freq=160 --eval_episodes=3 --checkpoint_steps=40"
    straight = cli.train(*flags, "--steps=1600 --run_name=straight")
    cli.ok(*flags, "--steps=700")
    run = cli.train(*flags, "--steps=1600")
    rows = read_csv(run / "evaluations.csv")
    assert rows == read_csv(straight / "evaluations.csv")
    assert [int(row["step"]) for row in rows] == [*range(160, 1601, 160)]
    best = max(reversed(rows), key=lambda row: float(row["mean"]))
    np.testing.assert_equal(play_variables(run, "best"), play_variables(straight, best["step"]))

    cli.ok("--mode=evaluate --checkpoint=BEST --episodes=3")
    evaluation = read_json(run / "evaluation.json")
    assert evaluation["step"] == int(best["step"])
    assert evaluation["mean"] == pytest.approx(float(best["mean"]))
    assert "at step 1,560" in cli.ok("--mode=evaluate --checkpoint=1560 --episodes=1").out
    assert "the steps are" in cli.refused("--mode=evaluate --checkpoint=7")


def test_a_stop_inside_an_evaluation_repeats_it_on_resume(cli, monkeypatch):
    flags = CARTPOLE, "--eval_freq=200 --steps=400"
    straight = cli.train(*flags, "--run_name=straight")
    evaluating, advance = [], games._advance
    with monkeypatch.context() as patch:
        patch.setattr(games, "_advance", lambda *args: evaluating.append(1) or advance(*args))
        patch.setattr(StopRequest, "__bool__", lambda self: bool(evaluating))
        assert "Paused at step 200" in cli.ok(*flags).out
    run = cli.train(*flags)
    assert_same_run(straight, run)
    assert read_csv(run / "evaluations.csv") == read_csv(straight / "evaluations.csv")


def test_training_stops_at_the_target_score_and_says_how_to_go_on(cli):
    flags = CARTPOLE, "--eval_freq=160 --steps=400"
    assert "Finished at step 160" in cli.ok(*flags, "--target_score=5").out
    assert "a higher --target_score" in cli.ok(*flags).out
    assert "Finished at step 400" in cli.ok(*flags, "--target_score=none").out


@pytest.mark.parametrize(
    ("means", "stops"),
    [([1, 3, 2], False), ([1, 3, 2, 3], True), ([3, 2, 4, 1], False), ([], False)],
)
def test_a_plateau_is_so_many_evaluations_with_no_higher_score(means, stops):
    assert bool(why_finished(Settings(patience=2), 0, 0, means)) == stops


def test_the_interval_of_a_mean_on_paper():
    # Standard error sqrt(2.5 / 5); t(4 degrees, 97.5%) = 2.7764.
    assert mean_interval([1, 2, 3, 4, 5]) == pytest.approx((1.03676, 4.96324), abs=1e-4)
    assert mean_interval([7, 7]) == (7, 7) and mean_interval([7]) is None


@pytest.mark.parametrize("count", [1, 3, 4, 7, 10, 57])
def test_the_interquartile_mean_equals_scipys(count):
    values = np.random.default_rng(count).exponential(size=count)
    assert interquartile_mean(values) == pytest.approx(scipy.stats.trim_mean(values, 0.25))


def test_the_stratified_bootstrap_equals_scipys():
    rng = np.random.default_rng(1)
    by_game = [rng.normal(mean, 0.3, seeds) for mean, seeds in ((0, 5), (1, 8), (1.5, 3), (9, 5))]

    def iqm(*samples, axis):
        return scipy.stats.trim_mean(np.concatenate(samples, axis=axis), 0.25, axis=axis)

    theirs = scipy.stats.bootstrap(by_game, iqm, method="percentile", rng=rng).confidence_interval
    assert stratified_iqm(by_game) == pytest.approx((iqm(*by_game, axis=0), *theirs), abs=0.015)
    assert stratified_iqm([[0, 0], [4, 4]]) == (2, 2, 2), "games are never mixed"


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
