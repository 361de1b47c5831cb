"""An env that cannot be copied: training and evaluation take turns on it."""

import gymnasium as gym
import numpy as np
import pytest

import qarcade
from tests.envs.test_lifecycle import SMALL, real
from tests.helpers import assert_same_run, read_csv
from tests.real_envs import Coin, Marked, marks

pytestmark = pytest.mark.usefixtures("marks_folder")
ONE = f"{SMALL} --num_envs=1"
EVALUATED = "--eval_freq=50 --eval_episodes=3"
with_a_worker = pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])


@pytest.fixture
def train(tmp_path):
    short = dict(
        steps=64,
        eval_freq=32,
        eval_episodes=2,
        layers="8",
        optimizer="adam",
        video_freq=0,
        onednn=False,
    )
    return lambda env, **flags: qarcade.train(env=env, data_dir=tmp_path, **short | flags)


@pytest.mark.slow
@with_a_worker
def test_only_one_is_ever_open(cli, workers):
    flags = real("Marked", alone=True), ONE, EVALUATED, f"--env_workers={workers} --steps=120"
    run = cli.train(*flags, "--video_freq=1")
    assert [row["step"] for row in read_csv(run / "evaluations.csv")] == ["56", "105"]
    assert {row["length"] for row in read_csv(run / "log.csv")} == {"7"}
    cli.ok("--mode=evaluate"), cli.ok("--mode=play")
    assert not marks("open-*")


@pytest.mark.slow
@with_a_worker
def test_evaluations_and_a_resume_change_no_bit_of_training(cli, workers):
    flags = "--env=CartPole-v1", ONE
    straight = cli.train(*flags, "--steps=300 --run_name=straight")
    cli.ok(*flags, EVALUATED, f"--steps=150 --env_workers={workers}")
    run = cli.train(*flags, EVALUATED, "--steps=300")
    assert len(read_csv(run / "evaluations.csv")) >= 4
    assert_same_run(straight, run)


def test_a_resume_leaves_a_new_env_its_own_temporary_file(cli):
    cli.ok(real("Marked"), SMALL, "--steps=20")
    assert "Marked.mark differs from one copy" in cli.ok(real("Marked"), SMALL, "--steps=40").err
    assert not marks("open-*")


def test_a_simulator_is_really_reset_after_an_evaluation(cli):
    run = cli.train(real("Remote"), ONE, EVALUATED, "--steps=180")
    assert [row["score"] for row in read_csv(run / "log.csv")] == ["9"] * 20


def test_an_object_trains_and_stays_open_for_its_owner(train):
    env = gym.wrappers.ClipReward(Marked(), max_reward=0.5)
    try:
        run = train(env)
        assert qarcade.load_policy(run).settings.num_envs == 1
        assert qarcade.evaluate(run, episodes=3)["lengths"] == [7] * 3
        assert train(env, steps=96) == run and len(marks("open-*")) == 1
        for flags in ({"num_envs": 4}, {"env_workers": 1}, {"env_kwargs": {"alone": True}}):
            with pytest.raises(qarcade.UsageError):
                train(env, run_name="other", **flags)
    finally:
        env.close()


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_one_object_is_not_stepped_as_many(train, wrap):
    env = Coin()
    with pytest.raises(qarcade.UsageError, match="the same object each time"):
        train(lambda: wrap(env))
    assert set(qarcade.curves(train(lambda: wrap(env), num_envs=1))["games"]["length"]) == {7}


class Frame:
    """Like a data frame, it is no array but turns into one."""

    def __init__(self, price):
        self.price = price

    def __array__(self, *args, **kwargs):
        return np.array([self.price])


@pytest.mark.parametrize(
    "make",
    [
        lambda table: lambda: Coin(table.price),
        lambda table: lambda data={"test": [table]}: Coin(data["test"][0].price),
        lambda table: Coin(table.price),
    ],
)
def test_other_data_is_not_taken_for_the_finished_run(train, make):
    assert train(make(Frame(1.0))) == train(make(Frame(1.0)))
    with pytest.raises(qarcade.UsageError, match="trained on another"):
        train(make(Frame(2.0)))
