"""A run on any kind of action has all that a discrete one has."""

import json
import os
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import qarcade
from tests.helpers import QUIET, ROOT, assert_same_run, play_variables, resolve, video_frames

SMALL = f"--layers=8,8 --num_envs=2 --learning_starts=20 --batch_size=8 --rollout_steps=4 {QUIET}"
PICTURES = "--layers=2@8x8/8,8 --frame_size=0 --frame_stack=2 --replay_size=99"


def env(name):
    return f"tests.control_envs:{name}Actions-v0"


def seeing(kind):
    return f"--env_kwargs={json.dumps({'seen': kind}, separators=(',', ':'))} {PICTURES}"


@pytest.mark.parametrize(
    ("flags", "preset", "algorithm"),
    [
        (dict(env="Pendulum-v1"), "control", "sac"),
        (dict(env="Pendulum-v1", algorithm="sac"), "control", "sac"),
        (dict(env="Pendulum-v1", algorithm="ppo"), "control_ppo", "ppo"),
        (dict(env="Pendulum-v1", preset="control", algorithm="a2c"), "control_a2c", "a2c"),
        (dict(env="Pendulum-v1", preset="control_costly"), "control_costly", "sac"),
        (dict(env=env("Scalar"), env_kwargs='{"seen": "picture"}'), "control_pixels", "sac"),
        (dict(env=env("Boxes")), "control", "sac"),
        (dict(env=env("Unbounded")), "control_ppo", "ppo"),
        (dict(env=env("Mixed")), "control_ppo", "ppo"),
        (dict(env=env("Switches")), "classic_ppo", "ppo"),
        (dict(env=env("Dials")), "classic", "dqn"),
    ],
)
def test_the_actions_pick_the_preset(flags, preset, algorithm):
    settings = resolve(flags)
    assert (settings.preset, settings.algorithm) == (preset, algorithm)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--double --dueling", "leave out --double --dueling to train sac"),
        ("--per", "--per is for Q-learning"),
        ("--noisy --algorithm=ppo", "leave out --noisy to train ppo"),
        ("--head=c51", "--head=squashed, not c51"),
        ("--head=squashed --algorithm=ppo", "is for --algorithm=sac"),
        ("--recurrent", "add --algorithm=ppo"),
        ("--preset=rainbow", "use --algorithm=sac or ppo"),
        ("--algorithm=pqn", "pqn needs discrete actions"),
        ("--actions=0", "are not among"),
        ("--env=CartPole-v1 --algorithm=sac", "use --algorithm=dqn or ppo"),
        ("--env=Pong --preset=control", "sac needs continuous actions"),
        (f"--env={env('Mixed')} --algorithm=sac", "use --algorithm=ppo or a2c"),
        (f"--env={env('Unbounded')} --algorithm=sac", "has infinite ones"),
        (f"--env={env('Switches')} --algorithm=dqn", "1,024 combinations"),
    ],
)
def test_what_cannot_work_is_refused_with_what_to_use(cli, flags, message):
    assert message in cli.refused("--env=Pendulum-v1", flags)
    assert not cli.data_dir.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("Uneven", "--train_freq=2"),
        ("Masked", "--eval_freq=40 --eval_episodes=2 --eval_epsilon=0.5 --eval_sample"),
        pytest.param("Boxes", f"{seeing('dict')} --augment_shift=1", marks=pytest.mark.slow),
        pytest.param("Scalar", "--preset=sac --env_workers=1", marks=pytest.mark.slow),
        pytest.param("Unbounded", "--recurrent --recurrent_units=4", marks=pytest.mark.slow),
        pytest.param("Switches", "--algorithm=a2c", marks=pytest.mark.slow),
    ],
)
def test_an_extended_run_ends_as_a_straight_one(cli, name, flags):
    flags = f"--env={env(name)}", SMALL, flags, "--diagnostics_freq=50"
    straight = cli.train(*flags, "--steps=120 --run_name=straight")
    for steps in (10, 70, 120):
        resumed = cli.train(*flags, f"--steps={steps} --run_name=resumed")
    assert_same_run(straight, resumed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("Scalar", ""), ("Uneven", "--algorithm=ppo"), ("Whole", ""), ("Unbounded", ""),
        ("Boxes", ""), ("Dials", "--algorithm=ppo"), ("Pair", ""), ("Masked", ""),
    ],
)  # fmt: skip
def test_the_policy_and_both_exports_give_the_same_action_inside_the_space(
    cli, tmp_path, name, flags
):
    # The high rate drives actions past their bounds.
    flags = SMALL, flags, "--nonormalize --learning_rate=0.3 --block_steps=0 --steps=80"
    run = cli.train(f"--env={env(name)}", *flags)
    policy, game = qarcade.load_policy(run), gym.make(env(name))
    saved = tf.saved_model.load(str(qarcade.export(run, out=tmp_path / "saved")))
    onnx = onnxruntime.InferenceSession(qarcade.export(run, out=tmp_path / "agent.onnx"))
    names = [output.name for output in onnx.get_outputs()]
    observation, info = game.reset(seed=0)
    for _ in range(5):
        action, inputs = policy(observation, info), {"frames": observation[None]}
        if info:
            inputs["action_mask"] = policy.spec.actions.legal(info["action_mask"])[None]
        from_onnx = dict(zip(names, onnx.run(names, inputs), strict=True))
        for outputs in (from_onnx, saved.signatures["serving_default"](**inputs)):
            for part in policy.spec.action_layout.parts:
                expected, found = action, np.asarray(outputs[part.name])[0]
                for key in part.path:
                    expected = expected[key]
                np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
                assert found.shape == part.shape
                assert (part.low <= found.ravel()).all() and (found.ravel() <= part.high).all()
        observation, *_, info = game.step(action)
    view = policy.make_env()
    view.step(policy(*view.reset(seed=0)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "shown"),
    [("Boxes", seeing("picture"), "--saliency"), ("Mixed", "", ""), ("Switches", "", "")],
)
def test_play_draws_the_policy_beside_the_env(cli, tmp_path, name, flags, shown):
    cli.ok(f"--env={env(name)}", SMALL, flags, "--steps=40")
    cli.ok(f"--mode=play --overlay --episodes=1 --out={tmp_path}/out", shown)
    (video,) = (tmp_path / "out").glob("*.mp4")
    marks = np.abs(video_frames(video)[-1][44:500, -320:-90] - np.array([255, 190, 60])) < 40
    assert marks.all(axis=2).sum() > 50
    assert "Mean:" in cli.ok("--mode=evaluate --episodes=2 --eval_sample").out
    assert name in cli.ok("--mode=list").out


def test_the_policy_says_what_a_continuous_agent_lacks(cli):
    policy = qarcade.load_policy(cli.train("--env=Pendulum-v1 --steps=2", SMALL))
    for method in (policy.q_values, policy.probabilities, policy.value):
        with pytest.raises(qarcade.UsageError):
            method(np.zeros(3))


@pytest.mark.slow
def test_ppo_has_an_output_for_each_option_unless_it_combines_them(cli):
    for flag, outputs in (("", 3 + 3 + 2 + 5), ("--combine_actions", 3 * 3 * 2 * 5)):
        run = cli.train(f"--env={env('Dials')} --algorithm=ppo --steps=40", SMALL, flag)
        assert play_variables(run)["online/output/bias"].shape == (outputs,)


class NoEntropyInTarget(qarcade.SAC):
    def td_target(self):
        return qarcade.Returns.certain(self.model.fed("rewards"))


@pytest.mark.slow
def test_a_subclass_of_sac_gets_its_preset_and_trains(cli):
    flags = "--env=Pendulum-v1 --steps=60", SMALL
    ours, own = (
        play_variables(cli.train(*flags, f"--algorithm={name}"))["online/output/kernel"]
        for name in ("sac", f"{__name__}:NoEntropyInTarget")
    )
    assert ours.shape == own.shape and not np.array_equal(ours, own)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(("name", "variant"), [("Pendulum-v1", "SAC"), ("CartPole-v1", "DoDlDQN")])
def test_make_train_adds_its_q_learning_flags_only_where_they_apply(name, variant):
    programs = f"BIN={os.path.dirname(sys.executable)}"
    command = ["make", "-o", ".venv/installed", "train", programs, f"ARGS=--env={name} --dry_run"]
    assert f"withRandomReplay{variant}" in subprocess.check_output(command, cwd=ROOT, text=True)


def test_a_stored_ppo_run_with_an_output_for_each_combination_trains_on(cli, tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/version-1/dials-ppo", tmp_path / "run")
    flags, before = f"--run_dir={run} --env=tests.odd_envs:Dials-v0", play_variables(run)
    assert "Resuming at step 80" in cli.ok(flags, "--steps=120").out
    after = play_variables(run)["online/output/bias"]
    assert after.shape == (3 * 2,) and (after != before["online/output/bias"]).any()
    assert "Mean:" in cli.ok(flags, "--mode=evaluate --episodes=1").out
