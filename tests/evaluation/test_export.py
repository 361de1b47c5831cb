"""Agents leaving a run: export, the Python API, warm starts and the shipped agent."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import qarcade
from tests.helpers import (
    CARTPOLE,
    FAST_PONG,
    PONG,
    play_variables,
    read_json,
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
    "hl_gauss": (FAST_PONG, "--dueling"),
    "c51": (PONG, "--head=c51 --noisy --layers=4@8x8/4:same:elu,16"),
    "qr": (CARTPOLE, "--head=qr --shared_bias"),
    "iqn": (PONG, "--head=iqn --dueling --split_streams"),
}


@pytest.mark.slow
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
    run = cli.train(CARTPOLE, "--env=Pong-ram-v4 --noop_max=0 --num_envs=1 --steps=2")
    cli.ok(f"--mode=export --out={tmp_path}/ram")
    assert "divide the RAM's bytes by 255" in (tmp_path / "ram/qarcade.json").read_text()
    env = qarcade.load_policy(run).make_env()
    theirs, _ = gym.make("ale_py:Pong-v4", obs_type="ram").reset()
    np.testing.assert_allclose(env.reset()[0] * 255, theirs, atol=1e-4)


def test_a_run_export_is_small_and_plays_as_its_source_does(cli, tmp_path):
    run, out = cli.train(PONG, "--steps=60"), tmp_path / "sent"
    for _ in range(2):
        cli.ok(f"--mode=export --format=run --out={out}")
    received = out.rename(tmp_path / "received")
    assert {path.name for path in (received / "graphVars").iterdir()} == {"play"}
    assert str(tmp_path) not in (received / "settings.json").read_text()
    ours, theirs = (qarcade.evaluate(folder, episodes=1) for folder in (run, received))
    assert ours == theirs
    np.testing.assert_equal(play_variables(run), play_variables(received))
    assert "--init_from" in cli.refused(f"--run_dir={received} --steps=99")
    assert "left alone" in cli.refused(f"--mode=export --format=run --out={run}")
