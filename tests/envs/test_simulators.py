"""MuJoCo and Box2D: their state, and what a machine may lack."""

import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from agent.envs import snapshot
from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.factory import make_env
from agent.envs.tables import Tables
from tests.helpers import QUIET, ROOT, assert_same_run, finish, start

SMALL = "--layers=8 --num_envs=2 --learning_starts=40 --batch_size=8"


@pytest.mark.parametrize("name", ["Ant-v5", "Hopper-v5", "Pusher-v5", "Swimmer-v5"])
def test_a_restored_simulation_goes_on_bit_for_bit(name):
    env, other = gym.make(name), gym.make(name)
    actions = np.random.default_rng(0).uniform(-1, 1, (60, *env.action_space.shape))
    env.reset(seed=1)
    other.reset(seed=2)
    env.unwrapped.model.body_mass[1] *= 2  # As an env that randomises its physics does.
    env.unwrapped.model.opt.gravity[2] *= 0.9
    for action in actions[:30]:
        env.step(action)
    snapshot.restore(other, snapshot.capture(env, None), Tables())
    for action in actions[30:]:
        np.testing.assert_equal(other.step(action), env.step(action))
    assert other.unwrapped.data.time == env.unwrapped.data.time
    np.testing.assert_equal(other.reset(), env.reset())


def test_the_state_of_another_model_is_refused():
    env = gym.make("Hopper-v5")
    env.reset(seed=0)
    saved = snapshot.capture(env, None)
    saved[-1]["simulations"]["data"]["qpos"] = np.zeros(99)
    with pytest.raises(CannotRestore, match="another MuJoCo model"):
        snapshot.restore(env, saved, Tables())


def test_a_view_of_the_simulation_is_never_restored_as_a_copy():
    env = gym.make("Hopper-v5")
    env.reset(seed=0)
    env.unwrapped.angles = env.unwrapped.data.qpos[2:]
    with pytest.raises(CannotRestore, match="angles is a view"):
        snapshot.restore(env, snapshot.capture(env, None), Tables())


@pytest.mark.slow
def test_a_mujoco_run_resumes_exactly(cli):
    flags = "--env=Hopper-v5", SMALL, QUIET
    straight = cli.train(*flags, "--steps=200 --run_name=straight")
    cli.ok(*flags, "--steps=110 --run_name=resumed")
    assert_same_run(straight, cli.train(*flags, "--steps=200 --run_name=resumed"))


@pytest.mark.slow
@pytest.mark.parametrize(("env", "module"), [("Hopper-v5", "mujoco"), ("CarRacing-v3", "Box2D")])
def test_a_missing_simulator_is_named_with_its_install_command(tmp_path, env, module):
    script = f"import sys, main; sys.modules['{module}'] = None; sys.exit(main.main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, f"--env={env}", f"--data_dir={tmp_path}"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert line.endswith(f"pip install -r requirements-{module.lower()}.txt")
    assert (ROOT / line.split()[-1]).exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_training_goes_on_and_says_how_to_get_videos(tmp_path):
    hidden = "DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"
    env = {name: x for name, x in os.environ.items() if name not in hidden}
    flags = "--env=HalfCheetah-v5 --steps=60", SMALL, f"--run_dir={tmp_path}/run"
    result = finish(start(*flags, env=env, cwd=tmp_path))
    (warning,) = [x for x in result.err.splitlines() if x.startswith("warning")]
    assert "MUJOCO_GL=egl" in warning and "training goes on" in warning
    assert result.status == 0 and "Finished at step 60" in result.out
    assert "Traceback" not in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(("kwargs", "camera"), [({}, 0), ({"camera_id": -1}, -1)])
def test_videos_follow_the_robot_unless_a_camera_is_chosen(monkeypatch, kwargs, camera):
    env = make_env(EnvSettings(env="Walker2d-v5", env_kwargs=json.dumps(kwargs)))
    renderer, used = env.gym_env.unwrapped.mujoco_renderer, []
    before = renderer.camera_id
    monkeypatch.setattr(renderer, "render", lambda _: used.append(renderer.camera_id))
    env.reset()
    env.screen()
    assert (used, renderer.camera_id) == ([camera], before)
