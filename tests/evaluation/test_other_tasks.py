"""Training on one thing and scoring on another."""

import gymnasium as gym
import pytest

import qarcade
from tests import odd_envs
from tests.helpers import PONG, QUIET, read_csv, read_json

SIGN = f"--env=tests.odd_envs:Sign-v0 --layers=8 --num_envs=4 --learning_starts=40 {QUIET}"
LEARN = "--steps=1200 --train_freq=4 --batch_size=16 --discount=0 --learning_rate=0.02"
SWAPPED = '--eval_env_kwargs={"swap":true}'


def test_another_task_is_recorded_and_leaves_the_runs_own_score(cli):
    run = cli.train(SIGN, LEARN, "--wrappers=tests.odd_envs:Doubled")
    cli.ok("--mode=evaluate --episodes=3")
    own = read_json(run / "evaluation.json")
    assert (own["mean"], own["shaped_return"]) == (5, 10)

    cli.ok("--mode=evaluate --episodes=3", SWAPPED)
    cli.ok("--mode=evaluate --episodes=3 --eval_wrappers=none --eval_env=tests.odd_envs:Rich-v0")
    rich, swapped = map(read_json, sorted(run.glob("evaluation-*.json")))
    assert (swapped["mean"], rich["mean"], rich.get("shaped_return")) == (0, 20_000, None)
    assert swapped["protocol"]["scored_on"] == {"env_kwargs": '{"swap": true}'}
    assert rich["protocol"]["scored_on"] == {"wrappers": "", "env": "tests.odd_envs:Rich-v0"}
    assert read_json(run / "evaluation.json") == own
    assert "Mean score: 0.00" in cli.ok("--mode=play --episodes=1", SWAPPED).out


def test_python_names_another_task_as_it_names_the_runs_own(cli):
    run = cli.train(SIGN, LEARN, "--wrappers=tests.odd_envs:Doubled")

    def scores(**task):
        result = qarcade.evaluate(run, episodes=2, **task)
        return result["mean"], result.get("shaped_return")

    assert scores(eval_env_kwargs={"swap": True}) == (0, 0)
    assert scores(eval_wrappers=[]) == scores(eval_wrappers="none") == (5, None)
    assert scores(eval_wrappers=[odd_envs.Doubled] * 2) == (5, 20)
    assert scores(eval_env=lambda: gym.make("Rich-v0")) == (20_000, 40_000)


def test_training_evaluates_on_it_and_the_report_says_so(cli):
    run = cli.train(SIGN, LEARN, SWAPPED, "--eval_freq=1200 --eval_episodes=2")
    assert read_csv(run / "evaluations.csv")[0]["mean"] == "0"
    cli.ok("--mode=evaluate --episodes=2")
    cli.ok("--mode=report")
    (row,) = read_csv(cli.data_dir / "report/scores.csv")
    assert row["mean"] == "0" and "swap" in row["protocol"]


def test_an_atari_variation_is_played_and_never_normalised(cli):
    run = cli.train(PONG, "--steps=2")
    out = cli.ok("--mode=evaluate --episodes=1 --eval_game_mode=1 --eval_difficulty=1").out
    (result,) = map(read_json, run.glob("evaluation-*.json"))
    assert result["protocol"]["scored_on"] == {"game_mode": 1, "difficulty": 1}
    assert result["human_normalized"] is None and "withheld" in out
    assert "is not one of pong's" in cli.refused("--mode=play --eval_game_mode=99")


def test_a_score_on_another_atari_game_is_not_normalised(cli):
    run = cli.train(PONG, "--steps=2")
    cli.ok("--mode=evaluate --episodes=1 --eval_env=SpaceInvaders --eval_max_frames=108000")
    (result,) = map(read_json, run.glob("evaluation-*.json"))
    assert result["game"] == "space_invaders" and result["human_normalized"] is None
    assert "another task" in result["human_normalized_withheld"]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--eval_env=CartPole-v1", "does not fit: its observations"),
        ("--eval_env=tests.odd_envs:Shifted-v0", "does not fit: its actions"),
        ('--eval_env_kwargs={"wrong":1}', "cannot make"),
        ("--eval_difficulty=1", "are for Atari"),
    ],
)
def test_a_task_that_does_not_fit_is_refused_before_training(cli, flag, cause):
    assert cause in cli.refused(SIGN, flag) and not cli.data_dir.exists()
