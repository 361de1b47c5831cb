import numpy as np
import pytest

from agent.evaluation import games
from agent.training.stopping import why_finished
from settings import Settings
from tests.helpers import CARTPOLE, assert_same_run, play_variables, read_csv, read_json
from utils.system.stop_request import StopRequest


@pytest.mark.slow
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
    evaluating, advance = [], games.advance
    with monkeypatch.context() as patch:
        patch.setattr(games, "advance", lambda *args: evaluating.append(1) or advance(*args))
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
