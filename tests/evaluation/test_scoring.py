import statistics

import numpy as np
import pytest

import qarcade
from agent.envs import side_by_side
from agent.envs.timing import StepTime
from agent.evaluation import episode_count, games
from agent.evaluation.protocol import Protocol
from agent.networks.forward import Outputs
from settings import Settings
from tests.helpers import CARTPOLE, PONG, QUIET, read_csv, read_json


def test_evaluation_json_states_scores_step_and_protocol(cli):
    run = cli.train(PONG, "--env=PongNoFrameskip-v4 --steps=60")
    flags = "--eval_env=pong --eval_epsilon=0.5 --eval_seed=4 --eval_max_frames=900"
    result = cli.ok("--mode=evaluate --episodes=4", flags)
    evaluation = read_json(run / "evaluation-eval_env=pong.json")
    assert len(evaluation["scores"]) == 4 and (evaluation["step"], evaluation["truncated"]) == (
        60,
        4,
    )
    assert evaluation["mean"] == statistics.mean(evaluation["scores"])
    assert evaluation["human_normalized"] is None
    assert evaluation["protocol"] == dict(
        env="ALE/Pong-v5", frame_skip=4, sticky=0.25, noop_max=30, max_frames=900, epsilon=0.5,
        seed=4, full_action_space=False,
    )  # fmt: skip
    mean = f"Mean: {evaluation['mean']:.2f}"
    assert f"{mean} over 4 episodes (a confidence interval needs 10)" in result.out
    assert "does not fit: its actions" in cli.refused("--mode=evaluate --eval_env=Boxing")


def undecided(states, hidden):
    return Outputs(np.zeros((len(states), 2)), np.zeros(len(states)), np.zeros((len(states), 0)))


def scores(count, parallel):
    protocol = Protocol.of(Settings(env="tests.toy_envs:Lottery-v0"))
    played = games.play_games(protocol, undecided, count, parallel)
    return [score for _, score in sorted((g.index, g.score) for g in played if g.over)]


def test_parallel_games_have_no_bias_toward_short_ones():
    assert scores(20, parallel=16) == scores(20, parallel=1) == scores(400, parallel=7)[:20]
    assert np.mean(scores(400, parallel=16)) == pytest.approx(20.5, abs=2.5)


def auto(env, size, **settings):
    return episode_count.auto_count(size, Protocol.of(Settings(env=env, **settings)), undecided)


def test_auto_adds_episodes_only_where_they_are_short():
    training, final = episode_count.during_training(10_000), episode_count.FINAL
    # A one-step episode costs a reset and a step.
    assert [auto("tests.toy_envs:Jackpot-v0", size) for size in (training, final)] == [1000, 7500]
    assert auto("tests.toy_envs:Jackpot-v0", episode_count.during_training(800)) == 80
    assert auto("tests.toy_envs:Jackpot-v0", episode_count.during_training(1)) == 5
    for env in ("Acrobot-v1", "ALE/Pong-v5"):
        assert [auto(env, size) for size in (training, final)] == [5, 30]


def test_the_count_depends_on_no_episode_that_is_scored(monkeypatch):
    started, start = [], games.start
    monkeypatch.setattr(games, "start", lambda i, *rest: started.append(i) or start(i, *rest))
    counts = {auto("tests.toy_envs:Lottery-v0", episode_count.FINAL) for _ in range(2)}
    assert len(counts) == 1 and min(started) > max(counts) > 30


def test_blackjack_gets_a_narrow_interval_and_a_given_count_is_exact(cli):
    flags = "--env=Blackjack-v1 --steps=64", QUIET, "--eval_freq=64 --eval_episodes=7"
    run = cli.train(*flags)
    assert read_csv(run / "evaluations.csv")[0]["episodes"] == "7"
    out = cli.ok("--mode=evaluate").out
    low, high = read_json(run / "evaluation.json")["confidence_interval"]
    assert high - low < 0.06 and len(out) < 1000
    cli.ok("--mode=evaluate --final_episodes=3")
    assert len(read_json(run / "evaluation.json")["scores"]) == 3


def test_an_evaluation_that_names_no_arguments_matches_but_one_without_its_wrappers_does_not():
    plain = Protocol.of(Settings(env="CartPole-v1")).describe()
    assert list(plain) == ["env", "max_frames", "epsilon", "seed"]
    with_arguments = Protocol.of(Settings(env="CartPole-v1", env_kwargs='{"a": 1}'))
    assert with_arguments.matches(plain)
    assert not with_arguments.matches(plain | {"env_kwargs": '{"a": 2}'})
    assert not Protocol.of(Settings(env="CartPole-v1", wrappers="ClipReward")).matches(plain)


@pytest.mark.slow
def test_a_slow_envs_games_are_played_in_workers_with_the_same_scores(cli, monkeypatch):
    run = cli.train(CARTPOLE, "--steps=8")
    here = qarcade.evaluate(run, episodes=5)
    monkeypatch.setattr(StepTime, "of", lambda _: StepTime(0.01, 0.005))
    monkeypatch.setattr(side_by_side, "make_envs", None)  # No env may be played here.
    assert qarcade.evaluate(run, episodes=5) == here
