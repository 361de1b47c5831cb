import re
from pathlib import Path

import gymnasium as gym
import nbclient
import nbformat
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import qarcade
from tests.helpers import (
    ROOT,
    read_json,
)
from tests.odd_envs import Sign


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
    env = gym.wrappers.AtariPreprocessing(gym.make("ale_py:PongNoFrameskip-v4"), screen_size=64)
    env = gym.wrappers.FrameStackObservation(env, 4)
    (observation, _), score = env.reset(seed=0), 0
    for _ in range(500):
        observation, reward, *_ = env.step(policy(observation))
        score += reward
    assert score >= -3, "random play has lost about 12 points by then"
    states = np.moveaxis(observation, 0, -1)[None]
    for floats in (states / np.float32(255), states.astype(float)):
        np.testing.assert_array_equal(policy.q_values(floats), policy.q_values(states))
    for wrong in (np.zeros((210, 160, 3), np.uint8), np.zeros(4)):
        with pytest.raises(qarcade.UsageError, match="make_env"):
            policy(wrong)


class Listener(qarcade.Callback):
    def __init__(self, stop_at=None):
        self.stop_at, self.games, self.evaluations, self.metrics = stop_at, [], [], []

    def on_game(self, game):
        self.games.append(game)
        return len(self.games) == self.stop_at

    def on_evaluation(self, evaluation):
        self.evaluations.append(evaluation)

    def on_metrics(self, metrics):
        self.metrics.append(metrics)


SHORT = dict(num_envs=2, steps=60, eval_freq=30, log_freq=20, video_freq=0, onednn=False)


def test_callbacks_hear_everything_and_can_stop_the_run(tmp_path):
    stopping, listening = Listener(stop_at=4), Listener()
    run = qarcade.train(env=Sign, data_dir=tmp_path, callbacks=[stopping], **SHORT)
    assert read_json(run / "status.json").items() >= {"state": "paused", "saved_step": 20}.items()
    assert qarcade.train(env=Sign, data_dir=tmp_path, callbacks=[listening], **SHORT) == run
    curves, games = qarcade.curves(run), stopping.games + listening.games
    assert curves["games"]["score"] == [game["score"] for game in games] and len(games) == 12
    assert curves["games"]["is_success"] == [game["score"] == 5 for game in games]
    assert (
        curves["evaluations"]["step"] == [row["step"] for row in listening.evaluations] == [30, 60]
    )
    assert [(m["step"], m["epsilon"]) for m in listening.metrics] == [(40, 1), (60, 1)]
    assert [game["length"] for game in qarcade.play(run, episodes=2)] == [5, 5]
    assert "python/Sign-v0" in qarcade.report(tmp_path).read_text()


def test_a_callbacks_error_is_raised_after_a_save(tmp_path):
    failing = Listener()
    failing.on_game = lambda game: 1 / 0
    with pytest.raises(ZeroDivisionError):
        qarcade.train(env=Sign, run_dir=tmp_path, callbacks=[failing], **SHORT)
    assert read_json(tmp_path / "status.json")["saved_step"] == 10


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [bool, lambda x: {"size": (5, x)}, lambda x: Path(f"{x}.csv")])
def test_a_factory_with_other_values_is_another_env(tmp_path, wrap):
    def factory(swap):
        held = wrap(swap)
        return lambda: Sign(held is True)

    qarcade.train(env=factory(False), run_dir=tmp_path, **SHORT)
    with pytest.raises(qarcade.UsageError, match="trained on another"):
        qarcade.train(env=factory(True), run_dir=tmp_path, **SHORT)


NOTEBOOK = """
import gymnasium as gym, qarcade
from gymnasium.envs.classic_control import CartPoleEnv

class Mine(CartPoleEnv):
    pass

gym.register("Mine-v0", Mine, max_episode_steps=3)
for env in ("Mine-v0", lambda: gym.make("Mine-v0")):
    run = qarcade.train(env=env, steps=12, num_envs=2, env_workers=1, video_freq=0)
    assert qarcade.curves(run)["games"]["length"] == [3] * 4
    assert qarcade.evaluate(run, episodes=1)["mean"] == 3
"""


@pytest.mark.slow
def test_a_notebooks_own_env_trains_with_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NOTEBOOK)])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=200)
    shown = "".join(output.get("text", "") for output in notebook.cells[0].outputs)
    assert shown.count("Finished at step 12") == 2
