import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import qarcade
from tests.helpers import (
    ROOT,
    read_csv,
    read_json,
    snapshot,
)


@pytest.mark.slow
def test_the_docs_example_runs(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(example, scope := {})
        assert scope["score"] > 100, "random play scores about 22"


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_a_policy_takes_our_states_and_gymnasiums_own_stacks():
    policy = qarcade.load_policy(qarcade.PRETRAINED)
    check_env(policy.make_env())
    env = gym.wrappers.AtariPreprocessing(gym.make("ale_py:PongNoFrameskip-v4"), screen_size=42)
    env = gym.wrappers.FrameStackObservation(env, 4)
    (observation, _), score = env.reset(seed=0), 0
    for _ in range(500):
        observation, reward, *_ = env.step(policy(observation))
        score += reward
    assert score >= 3
    states = np.moveaxis(observation, 0, -1)[None]
    for floats in (states / np.float32(255), states.astype(float)):
        np.testing.assert_array_equal(policy.q_values(floats), policy.q_values(states))
    for wrong in (np.zeros((210, 160, 3), np.uint8), np.zeros(4)):
        with pytest.raises(qarcade.UsageError, match="make_env"):
            policy(wrong)


def test_the_shipped_agent_wins_and_writes_only_to_the_data_folder(cli):
    before = snapshot(qarcade.PRETRAINED)
    cli.ok("--mode=play --pretrained --eval_max_frames=2000")
    (game,) = read_csv(cli.data_dir / "pretrained/play.csv")
    assert float(game["score"]) >= 3 and list(cli.data_dir.rglob("*.mp4"))
    qarcade.evaluate(qarcade.PRETRAINED, data_dir=cli.data_dir, episodes=1, eval_max_frames=40)
    assert read_json(cli.data_dir / "pretrained/evaluation.json")["episodes"] == 1
    assert snapshot(qarcade.PRETRAINED) == before
