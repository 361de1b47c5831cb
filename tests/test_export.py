"""Agents leaving a run: export, the Python API, warm starts and the shipped agent."""

import os
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import qarcade
from tests.helpers import (
    CARTPOLE,
    PONG,
    ROOT,
    all_variables,
    play_variables,
    read_csv,
    read_json,
    snapshot,
)

WITHOUT_OUR_CODE = """
import pathlib, numpy as np, onnxruntime, tensorflow as tf
for folder in pathlib.Path().iterdir():
    frames, q = np.load(folder / "frames.npy"), np.load(folder / "q.npy")
    model = tf.saved_model.load(str(folder / "saved"))
    onnx = onnxruntime.InferenceSession(folder / "agent.onnx")
    for size in (1, 5):
        outputs = model.signatures["serving_default"](frames=frames[:size])
        saved = outputs["q_values"], outputs["action"]
        for values, action in (saved, onnx.run(["q_values", "action"], {"frames": frames[:size]})):
            np.testing.assert_allclose(values, q[:size], atol=1e-4)
            np.testing.assert_array_equal(action, q[:size].argmax(axis=1))
    print(folder)
"""
EXPORTED = {
    "scalar": (PONG, "--dueling --layer_norm=all --ema_decay=0.9"),
    "c51": (PONG, "--head=c51 --noisy --layers=4@8x8/4:same:elu,16"),
    "qr": (CARTPOLE, "--head=qr --shared_bias"),
    "iqn": (PONG, "--head=iqn --dueling --split_streams"),
}


def test_every_head_gives_our_q_values_in_a_process_without_our_code(cli, tmp_path):
    for name, flags in EXPORTED.items():
        run, folder = cli.train(*flags, "--steps=120"), tmp_path / "out" / name
        assert not cli.ok(
            f"--mode=export --run_dir={run} --format=savedmodel --out={folder}/saved"
        ).err
        assert not cli.ok(
            f"--mode=export --run_dir={run} --format=ONNX --out={folder}/agent.onnx"
        ).err
        policy = qarcade.load_policy(run)
        space = policy.make_env().observation_space
        space.seed(0)
        frames = np.array([space.sample() for _ in range(5)])
        np.save(folder / "frames.npy", frames)
        np.save(folder / "q.npy", policy.q_values(frames))
    script = [sys.executable, "-I", "-c", WITHOUT_OUR_CODE]
    result = subprocess.run(script, cwd=tmp_path / "out", capture_output=True, text=True)
    assert sorted(result.stdout.split()) == sorted(EXPORTED), result.stderr

    description = read_json(folder / "agent.onnx.json")
    assert description == read_json(folder / "saved/qarcade.json")
    assert description["action_names"][:3] == ["NOOP", "FIRE", "RIGHT"]
    assert description["input"]["shape"] == [None, 42, 42, 4]
    assert description["preprocessing"].items() >= {"resize": "area", "max_pool": True}.items()
    assert "left alone" in cli.refused(f"--mode=export --out={folder}")
    cli.ok(f"--mode=export --out={folder}/saved")


def test_a_ram_agents_description_says_that_the_caller_scales(cli, tmp_path):
    run = cli.train(CARTPOLE, "--env=Pong-ram-v4 --num_envs=1 --steps=2")
    cli.ok(f"--mode=export --out={tmp_path}/ram")
    assert "divide the RAM's bytes by 255" in (tmp_path / "ram/qarcade.json").read_text()
    env = qarcade.load_policy(run).make_env()
    np.testing.assert_allclose(env.reset()[0] * 255, env._env.ale.getRAM(), atol=1e-4)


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


def test_a_warm_start_takes_what_fits_and_lists_the_rest(cli):
    source = cli.train(PONG, "--steps=100 --seed=5")
    theirs = play_variables(source)
    flags = PONG, f"--init_from={source} --steps=2"

    def taken(run):
        ours = all_variables(run)
        np.testing.assert_array_equal(ours["target/conv1/kernel"], ours["online/conv1/kernel"])
        return {name for name in theirs if np.array_equal(ours[name], theirs[name])}

    first = cli.train(*flags)
    assert taken(first) == theirs.keys()
    assert cli.train(*flags, f"--init_from={os.path.relpath(source)}/") == first
    convs = {"mean_state", "online/conv1/kernel", "online/conv1/bias"}
    assert taken(cli.train(*flags, "--init_pattern=conv")) == convs
    result = cli.ok(*flags, "--env=Breakout --run_name=b")
    assert "online/output/kernel (another shape)" in result.out.split("Left:")[1]
    left = {"mean_state", "online/output/kernel", "online/output/bias"}
    assert taken(next(cli.data_dir.glob("*/*/b"))) == theirs.keys() - left

    assert "no variable fits" in cli.refused(*flags, "--init_pattern=nothing")
    assert "regular expression" in cli.refused(*flags, "--init_pattern=(")
    assert "not a run folder" in cli.refused(PONG, "--init_from=nowhere")
