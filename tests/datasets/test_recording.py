"""What --mode=record writes is read back by Minari, and checked against the env itself."""

import os
import signal
import time

import cv2
import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium import spaces

import qarcade
from agent.datasets.writing import DatasetWriter
from tests.datasets.helpers import FORK, Fork, random_cartpole, write
from tests.helpers import CARTPOLE, finish, read_json, snapshot, start
from utils.system import files


def test_an_agents_episodes_obey_the_envs_physics_and_the_agents_policy(cli):
    run = cli.train(CARTPOLE, "--steps=200")
    cli.ok("--mode=record --dataset=pole/agent --episodes=2")
    cli.ok("--mode=record --dataset=pole/agent-v0 --episodes=1")
    dataset, policy = minari.load_dataset("pole/agent-v0"), qarcade.load_policy(run)
    assert list(minari.list_local_datasets()) == ["pole/agent-v0"]
    assert dataset.total_steps == sum(len(episode) for episode in dataset)
    assert len({episode.observations[0].tobytes() for episode in dataset}) == 3
    env = dataset.recover_environment()
    for episode in dataset:
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        for step, action in enumerate(episode.actions):
            env.reset()
            env.unwrapped.state = episode.observations[step]
            assert action == policy(episode.observations[step])
            assert env.step(action)[0] == pytest.approx(episode.observations[step + 1], abs=1e-5)


def test_recorded_episodes_do_not_start_as_an_evaluations_do(cli):
    cli.train(CARTPOLE, "--steps=8")
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        kind = type(gym.make("CartPole-v1").unwrapped)
        reset = kind.reset
        patch.setattr(kind, "reset", lambda e, **k: seen.append(k["seed"]) or reset(e, **k))
        cli.ok("--mode=evaluate --episodes=3")
        scored = set(seen) - {None}
        seen.clear()
        cli.ok("--mode=record --dataset=pole --episodes=3")
    assert len(scored) == len(set(seen) - {None} - scored) == 3


class Nested(gym.Env):
    """It changes the array that it has shown, and its mask rules out the gear it is not in."""

    observation_space = spaces.Dict(
        count=spaces.Box(0, 9, (2,)), parts=spaces.Tuple([spaces.Discrete(3, start=1)]),
        mission=spaces.Text(5),
    )  # fmt: skip
    action_space = spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        self.count = np.zeros(2, np.float32)
        return self.show()

    def show(self):
        mask = np.array([1, self.count[0] % 2, 0], np.int8)
        return {"count": self.count, "parts": (2,), "mission": "go"}, {"action_mask": mask}

    def step(self, action):
        self.count += 1
        (observation, info), over = self.show(), self.count[0] == 3
        return observation, float(action), over, False, {} if over else info


def test_a_controller_records_nested_observations_and_masks_that_training_then_reads(tmp_path):
    qarcade.record("nested", lambda x: 5 + int(x["count"][0]) % 2, env=Nested, episodes=1)
    (episode,) = minari.load_dataset("nested-v0")
    assert episode.observations["count"][:, 0].tolist() == [0, 1, 2, 3]
    assert episode.actions.tolist() == episode.rewards.tolist() == [5, 6, 5]
    assert episode.infos["action_mask"].tolist() == [[1, 0, 0], [1, 1, 0], [1, 0, 0], [1, 1, 1]]
    run = qarcade.train(
        env=Nested, dataset="nested", algorithm="bc", steps=3000, run_dir=tmp_path / "run"
    )
    assert qarcade.evaluate(run, episodes=1)["mean"] == 16
    run = qarcade.train(dataset="nested", offline=True, steps=1, run_dir=tmp_path / "no env")
    assert qarcade.load_policy(run).settings.action_masks


def test_a_controllers_bad_action_is_named():
    with pytest.raises(qarcade.UsageError, match=r"controller returned 7: .* not in Discrete\(3\)"):
        qarcade.record("fork", lambda _: 7, env="Fork-v0")
    assert not minari.list_local_datasets()


def test_atari_is_recorded_as_screens_that_its_agent_recognises(cli):
    cli.ok("--mode=record --pretrained --env=Breakout --dataset=bricks --episodes=1",
           "--eval_max_frames=400 --eval_epsilon=0")  # fmt: skip
    dataset = minari.load_dataset("bricks-v0")
    env, (episode,) = dataset.recover_environment(), dataset
    assert env.observation_space == dataset.observation_space
    assert (env.action_space, episode.infos["lives"][0]) == (dataset.action_space, 5)
    policy = qarcade.load_policy(qarcade.pretrained("Breakout"))
    frames = [
        cv2.resize(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), (64, 64), interpolation=cv2.INTER_AREA)
        for x in episode.observations
    ]
    states = np.array([np.dstack(frames[t - 3 : t + 1]) for t in range(3, len(episode))])
    assert np.mean(policy.q_values(states).argmax(axis=1) == episode.actions[3:]) > 0.8


@pytest.mark.parametrize("failing", ["rename", "metadata"])
def test_a_stop_within_a_write_leaves_the_earlier_episodes(monkeypatch, failing):
    qarcade.record("fork", lambda lamp: lamp, env="Fork-v0", episodes=2)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*{"rename": (os, "rename"), "metadata": (files, "write_json")}[failing], stop)
        qarcade.record("fork", lambda _: 2, env="Fork-v0", episodes=1)
    qarcade.record("fork", lambda lamp: 1 - lamp, env="Fork-v0", episodes=1)
    assert [x.rewards.sum() for x in minari.load_dataset("fork-v0")] == [10, 10, 0]


@pytest.mark.slow
def test_a_killed_recording_keeps_its_finished_episodes(cli, minari_home):
    run = cli.train(CARTPOLE, "--steps=8")
    process = start(f"--mode=record --run_dir={run} --dataset=pole --episodes=1M")
    metadata = minari_home / "pole-v0/data/metadata.json"
    while not metadata.exists() or read_json(metadata)["total_episodes"] < 5:
        assert process.poll() is None, finish(process)
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    finish(process)
    kept = len(minari.load_dataset("pole-v0"))
    cli.ok("--mode=record --dataset=pole --episodes=1")
    dataset = minari.load_dataset("pole-v0")
    assert len(dataset) == kept + 1 > 5
    assert dataset.total_steps == sum(len(episode) for episode in dataset)


def test_what_cannot_be_added_to_is_left_alone(cli, tmp_path, minari_home):
    cli.train(CARTPOLE, "--steps=8")
    write("theirs-v0", *random_cartpole())
    qarcade.record("fork", lambda lamp: lamp, env="Fork-v0", episodes=1)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("mine")
    before = {k: x for k, x in snapshot(tmp_path).items() if k.suffix != ".lock"}
    assert "record a new dataset" in cli.refused("--mode=record --dataset=theirs")
    assert "its actions are Discrete(3)" in cli.refused("--mode=record --dataset=fork")
    assert "not a dataset" in cli.refused(f"--mode=record --dataset={tmp_path}/notes")
    with pytest.raises(qarcade.UsageError, match="recorded with another wrappers"):
        qarcade.record("fork", lambda _: 0, env="Fork-v0", wrappers='ClipReward{"min_reward":0}')
    assert "needs --dataset" in cli.refused("--mode=record")
    with DatasetWriter("busy", ""):
        assert "another process" in cli.refused("--mode=record --dataset=busy")
    assert before.items() <= snapshot(tmp_path).items()


def test_a_job_does_not_record_into_a_home_that_it_loses(cli, monkeypatch):
    monkeypatch.delenv("MINARI_DATASETS_PATH")
    assert "home folder is not kept" in cli.refused("--mode=record --floyd --dataset=mine")


def test_a_budget_of_steps_ends_with_a_whole_episode(cli):
    cli.train(FORK, "--steps=8")
    Fork.steps = 0
    assert "3 episodes, 30 steps" in cli.ok("--mode=record --dataset=fork --steps=21").out
    assert Fork.steps == 30
