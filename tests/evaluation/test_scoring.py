import statistics

import numpy as np
import pytest

from agent.evaluation import games
from agent.evaluation.protocol import Protocol
from agent.networks.forward import Outputs
from settings import Settings
from tests.helpers import PONG, read_json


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
    assert evaluation["human_normalized"] is None
    assert evaluation["protocol"] == dict(
        env="ALE/Pong-v5", frame_skip=4, sticky=0.25, noop_max=30, max_frames=900, epsilon=0.5,
        seed=4, full_action_space=False,
    )  # fmt: skip
    assert f"Mean: {evaluation['mean']:.2f} (95% interval" in result.out
    assert "not a spelling" in cli.refused("--mode=evaluate --eval_env=Boxing")


def undecided(states, hidden):
    return Outputs(np.zeros((len(states), 2)), np.zeros(len(states)), np.zeros((len(states), 0)))


def scores(count, parallel):
    protocol = Protocol.of(Settings(env="tests.toy_envs:Lottery-v0"))
    played = games.play_games(protocol, undecided, count, parallel)
    return [score for _, score in sorted((g.index, g.score) for g in played if g.over)]


def test_parallel_games_have_no_bias_toward_short_ones():
    assert scores(20, parallel=16) == scores(20, parallel=1) == scores(400, parallel=7)[:20]
    assert np.mean(scores(400, parallel=16)) == pytest.approx(20.5, abs=2.5)
