"""A run's envs on a Ray cluster of two nodes, all of it on loopback."""

import os
import signal
import sys
import time

import pytest

from agent.user_code import modules, sending
from tests.envs.test_lifecycle import SMALL
from tests.helpers import (
    assert_same_run,
    finish,
    kill_all,
    read_json,
    start,
    wait_for_step,
)

DICE = """
import gymnasium as gym, numpy as np
from utils import SIDES

class Dice(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(SIDES)

    def reset(self, *, seed=None, options=None):
        self.side = int(np.random.randint(SIDES))
        return self.side, {}

    def step(self, action):
        reward = float(action == self.side)
        return self.reset()[0], reward, False, False, {}

gym.register("Dice-v0", Dice, max_episode_steps=9)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder, whose env needs a module that is named like one of ours."""
    (folder := tmp_path / "project").mkdir()
    (folder / "dice.py").write_text(DICE)
    (folder / "utils.py").write_text("SIDES = 3")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(modules, "SHADOWING", {})
    yield folder
    sys.modules.pop("dice", None)


def test_a_parcel_holds_the_users_imported_modules_and_no_library(project, tmp_path):
    (project / "unrelated.py").write_text("")
    modules.import_user_module("dice")
    parcel = sending.pack()
    assert parcel.users[str(project)].keys() == {"dice.py", "utils.py"}
    assert not [name for files in parcel.users.values() for name in files if "numpy/" in name]
    assert parcel.unpack(tmp_path / "same")[1] == str(project)
    (project / "dice.py").write_text("another version")
    _, home = parcel.unpack(tmp_path / "other")
    assert (tmp_path / home / "dice.py").read_text() == DICE


@pytest.mark.slow
def test_a_run_outlives_a_node_and_a_signal_with_the_bits_of_a_local_one(
    cli, tmp_path, project, two_nodes
):
    (address, raylet), run = two_nodes, tmp_path / "run"
    flags = "--env=dice:Dice-v0", SMALL, "--checkpoint_steps=300"
    trainer = start(*flags, address, f"--run_dir={run} --steps=1M", cwd=project)
    try:
        wait_for_step(trainer, run, 300)
        # From here on, the nodes have only what was sent to them.
        (project / "dice.py").rename(project / "hidden")
        kill_all([raylet, *raylet.children(recursive=True)])
        wait_for_step(trainer, run, read_json(run / "status.json")["saved_step"] + 900)
        os.kill(trainer.pid, signal.SIGTERM)
        result = finish(trainer)
    finally:
        trainer.kill()
    assert result.status == 143 and "going on from step" in result.err, result
    assert "of 2 Ray actors" in result.out and "of 1 Ray actor" in result.out

    (project / "hidden").rename(project / "dice.py")
    steps = read_json(run / "status.json")["saved_step"]
    assert_same_run(run, cli.train(*flags, f"--steps={steps} --env_workers=2"))


@pytest.mark.slow
def test_a_sweep_sends_the_users_modules(tmp_path, project, two_nodes):
    flags = "--mode=sweep --env=dice:Dice-v0 --sweep=seed=0,1,2 --steps=90 --eval_episodes=1"
    sweep = start(flags, SMALL, two_nodes[0], f"--data_dir={tmp_path}/runs", cwd=project)
    while not list(tmp_path.glob("runs/*/*/*/settings.json")) and sweep.poll() is None:
        time.sleep(0.05)
    # The third trial has yet to start, and its node now has another version.
    (project / "dice.py").write_text("raise SystemExit")
    result = finish(sweep)
    assert result.status == 0, result
    assert len(list(tmp_path.glob("runs/*/*/*/evaluation.json"))) == 3
