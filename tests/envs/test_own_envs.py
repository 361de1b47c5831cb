"""A user's own env, from the first command to an export."""

import collections
import inspect
import json
import re
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

import qarcade
from tests import odd_envs
from tests.helpers import QUIET, ROOT, all_variables, assert_same_run, read_csv, read_json
from tests.runs.test_foreign_code import edit

LEARN = f"--learning_starts=200 --epsilon_steps=600 --discount=0.3 --lr_steps=3000 {QUIET}"
SMALL_PICTURES = "--frame_size=32 --layers=8@4x4/4,32 --pooled_filters=8 --replay_size=4000"


def own(name):
    return f"--env=tests.odd_envs:{name}-v0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "best"),
    [*((name, 5) for name in ("Table", "Board", "Dashboard", "Shifted", "Dials", "Switches")),
     ("Guess", 5), ("Rich", 20_000), ("Poor", 0.01)],
)  # fmt: skip
def test_it_is_learned_and_the_policy_speaks_the_envs_own_language(cli, name, best):
    run = cli.train(own(name), LEARN, SMALL_PICTURES * (name == "Dashboard"), "--steps=4000")
    policy, env = qarcade.load_policy(run), gym.make(f"{name}-v0", disable_env_checker=True)
    for seed in range(5):
        policy.reset()
        (observation, _), over, score = env.reset(seed=seed), False, 0
        while not over:
            last, (observation, reward, over, _, _) = observation, env.step(policy(observation))
            score += reward
        assert score == pytest.approx(best)
    assert 0.5 < policy.q_values(last).max() / np.max(reward) < 2, "Q is in the env's own units"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Dashboard", "Dials", "Forbidding", "Table"])
def test_a_resume_is_exact_and_an_export_agrees_with_the_policy(cli, tmp_path, name):
    flags = own(name), LEARN, SMALL_PICTURES * (name == "Dashboard")
    straight = cli.train(*flags, "--steps=960 --run_name=straight")
    cli.ok(*flags, "--steps=640")
    assert_same_run(straight, run := cli.train(*flags, "--steps=960"))

    policy, env = qarcade.load_policy(run), gym.make(f"{name}-v0", disable_env_checker=True)
    model = onnxruntime.InferenceSession(qarcade.export(run, tmp_path / "agent.onnx"))
    for seed in range(4):
        observation, info = env.reset(seed=seed)
        if name == "Dashboard":
            dial, lamp = observation["panel"]
            feed = {"frames": np.tile(observation["view"], 4)}
            feed["vector"] = np.tile(np.float32([*dial, 1 - lamp, lamp]), 4)
        else:
            feed = {"frames": observation.ravel()}
        if name == "Forbidding":
            feed["action_mask"] = info["action_mask"].astype(bool)
        q, action = model.run(["q_values", "action"], {k: x[None] for k, x in feed.items()})
        policy.reset()
        np.testing.assert_array_equal(action[0], policy(observation, info))
        np.testing.assert_allclose(q[0], policy.q_values(observation, info), 1e-4, 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    ["", "--double --explore_hold=9", "--munchausen", "--algorithm=pqn --rollout_steps=2",
     "--algorithm=sarsa --rollout_steps=2", "--block_steps=0 --head=c51 --v_min=0 --v_max=4"],
)  # fmt: skip
def test_masks_are_obeyed_in_exploration_targets_and_play(cli, flags):
    name = "Forbidding" if flags else "ForbiddingByMethod"
    run = cli.train(
        own(name),
        LEARN,
        flags,
        "--steps=6000 --discount=0.5 --n_step=1 --epsilon_final=0.3 --lr_steps=6000",
    )
    assert qarcade.evaluate(run, eval_epsilon=0.5, episodes=20)["episodes"] == 20
    policy = qarcade.load_policy(run)
    assert [policy([1.0], mask) for mask in ([1, 1, 1, 0], [1, 1, 0, 0])] == [2, 1]
    # A next step is worth 1.5 on average and a game may end first: 1 + 0.5 * 0.8 * 2.4 = 1.96.
    # Munchausen takes 0.9 off in the share of tries, about a fifth, made while action 2 was legal.
    expected = 1.96 - 0.18 * (flags == "--munchausen")
    assert policy.q_values([1.0], [1, 1, 0, 0]).max() == pytest.approx(expected, abs=0.25)


@pytest.mark.slow
def test_a_policy_tells_observations_states_and_batches_apart(cli):
    def policy_on(*flags):
        return qarcade.load_policy(cli.train(*flags, "--steps=2 --num_envs=2", QUIET))

    taxi = policy_on("--env=Taxi")
    state, info = taxi.make_env().reset(seed=0)
    cell, mask = int(state.argmax()), info["action_mask"]
    np.testing.assert_array_equal(taxi.q_values(state, info), taxi.q_values(cell, mask))
    assert mask[taxi(state, info)] and not mask.all()
    assert taxi.q_values(np.arange(500)).shape == taxi.q_values(np.eye(500)).shape == (500, 6)
    assert taxi.q_values([cell], [mask]).shape == (1, 6)

    cards = policy_on("--env=Blackjack-v1")
    assert [cards.q_values(x).shape for x in ((9, 3, 0), [(9, 3, 0)] * 3)] == [(2,), (3, 2)]

    camera = policy_on(own("FloatStack"), "--frame_size=48 --replay_size=200")
    floats, as_bytes = np.full((48, 48, 4), -0.5, np.float32), np.full((48, 48, 4), 64, np.uint8)
    np.testing.assert_array_equal(camera.q_values(floats), camera.q_values(as_bytes))

    stacked = policy_on("--env=CartPole-v1 --frame_stack=2")
    frames = collections.deque(np.eye(4)[:2])
    np.testing.assert_array_equal(stacked.q_values(frames), stacked.q_values(np.ravel(frames)))


def test_only_its_own_flag_makes_a_small_array_a_picture(cli):
    assert "makes no use of --frame_size" in cli.ok(own("Table"), "--frame_size=8 --dry_run").err
    assert "a picture of 8x8" in cli.ok(own("Table"), "--observation=picture --dry_run").out


def test_statistics_are_frozen_in_evaluation_and_a_nan_is_no_action(cli):
    run = cli.train(own("Table"), LEARN, "--steps=64")
    watched = cli.train(own("Table"), LEARN, "--steps=64 --eval_freq=32 --run_name=watched")
    np.testing.assert_equal(all_variables(run), all_variables(watched))
    assert all_variables(run)["frames_mean"][2] == 300
    policy = qarcade.load_policy(run)
    assert policy.q_values(np.zeros((3, 8, 8))).shape == (3, 2)
    for call, shape in ((policy, (8, 8)), (policy, 64), (policy.q_values, (2, 64))):
        with pytest.raises(qarcade.UsageError, match="NaN"):
            call(np.full(shape, np.nan))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("GoesNan", 1, r"at step 29, .*GoesNan-v0 .* holds NaN"),
        ("Shrinks", 2, r"shape \(1,\), but its space declares \(4,\)"),
        ("Antique", 1, "old API.*GymV21CompatibilityV0"),
        ("Breaks", 1, r"at step 29, .*OSError: \[Errno 28\] the sensor is gone"),
    ],
)
def test_a_fault_is_one_line_with_the_users_file_and_line(cli, name, status, cause, workers):
    flags = f"--num_envs=1 --checkpoint_steps=10 --env_workers={workers} --run_name=a"
    result = cli(own(name), QUIET, flags)
    (line,) = result.err.splitlines()
    assert result.status == status and re.search(cause, line)
    number = int(re.search(r"odd_envs.py, line (\d+)", line)[1])
    source = inspect.getsource(odd_envs).splitlines()[number - 1]
    assert re.search("raise OSError" if name == "Breaks" else "def (step|reset)", source)
    if "29" in cause:
        assert "at step 20" in cli.ok("--mode=evaluate --episodes=1").out


@pytest.mark.slow
def test_arguments_wrappers_and_info_keys_reach_the_env_and_the_logs(cli):
    flags = own("Sign"), QUIET, "--num_envs=2 --steps=20 --eval_freq=20 --info_keys=wins,name,no"
    wrappers = '--wrappers=tests.odd_envs.Doubled {"factor": 3}, TimeLimit{"max_episode_steps":4}'
    run = cli.train(*flags, [wrappers, '--env_kwargs={"swap": true}'])
    rows = read_csv(run / "log.csv")
    assert {row["length"] for row in rows} == {"4"} and "name" not in rows[0]
    assert [float(row["score"]) for row in rows] == [float(row["wins"]) for row in rows]
    (evaluation,) = read_csv(run / "evaluations.csv")
    assert float(evaluation["mean"]) == pytest.approx(float(evaluation["wins"]))
    assert float(evaluation["shaped_return"]) == pytest.approx(3 * float(evaluation["wins"]))
    assert cli.train(*flags, [wrappers, '--env_kwargs={ "swap":true }']) == run
    assert cli.train(*flags, [wrappers]) != run
    result = qarcade.evaluate(run, episodes=4)
    assert result["info"] == {"wins": result["mean"]}


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--env_kwargs={'swap': 1}", "not a JSON object"),
        ('--env_kwargs={"swop": 1}', "swop"),
        ("--wrappers=Nothing", "no gymnasium.Wrapper named Nothing"),
        ("--wrappers=os:system", "no gymnasium.Wrapper named system"),
        ("--wrappers=TimeLimit{9}", "is not like"),
        ("--game_mode=1", "for Atari"),
    ],
)
def test_a_bad_way_of_making_it_is_refused(cli, flag, cause):
    assert cause in cli.refused(own("Sign"), [flag])


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"wrappers": "this:Wrapper"},
        {"wrappers": "pip:Wrapper"},
        {"wrappers": 'RecordVideo{"video_folder": "x"}'},
        {"env_kwargs": '{"swap": ["this:X-v0"]}'},
    ],
)
def test_a_run_folder_picks_no_code_through_wrappers_or_arguments(cli, change):
    edit(run := cli.train(own("Sign"), QUIET, "--steps=8"), **change)
    assert "may not run code" in cli.refused(f"--mode=play --run_dir={run}")
    assert "this" not in sys.modules


def test_an_id_that_is_registered_anew_is_not_taken_for_the_old_one(cli, monkeypatch):
    cli.ok(own("Sign"), QUIET, "--steps=8")
    monkeypatch.setattr(gym.registry["Sign-v0"], "kwargs", {"swap": True})
    for mode in ("train", "evaluate"):
        line = cli.refused(own("Sign"), QUIET, f"--mode={mode} --steps=80")
        assert "its swap was not given and is now True" in line


def test_an_atari_games_mode_and_difficulty_are_ales_own(cli):
    run = cli.train("--env=BreakoutNoFrameskip-v4 --game_mode=8 --difficulty=1 --noop_max=0", QUIET,
                    "--num_envs=1 --steps=1")  # fmt: skip
    ours = qarcade.load_policy(run).make_env()
    theirs = gym.make("ale_py:BreakoutNoFrameskip-v4", mode=8, difficulty=1, frameskip=4)
    for env in (ours, theirs):
        env.reset(seed=0)
    for _ in range(30):
        ours.step(1)
        np.testing.assert_array_equal(theirs.step(1)[0], ours.render())
    assert "0, 4, 8" in cli.refused("--env=Breakout --game_mode=3")
    assert read_json(run / "settings.json")["game_mode"] == 8


@pytest.mark.slow
def test_the_manuals_page_goes_from_an_empty_file_to_an_exported_agent(tmp_path):
    page = (ROOT / "docs/own-env.md").read_text()
    module, *scripts = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "corridor.py").write_text(module)
    commands = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    program = f"{sys.executable} {ROOT}/main.py"
    shell = [shutil.which("bash"), "-ec", commands.replace("python main.py", program)]
    subprocess.run(shell, cwd=tmp_path, check=True, capture_output=True)
    (evaluation,) = tmp_path.rglob("evaluation.json")
    assert json.loads(evaluation.read_text())["info"] == {"is_success": 1}
    for script in scripts:
        assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"1\n"
