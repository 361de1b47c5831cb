"""Envs are seeded, closed and watched, in this process and in workers."""

import os
import random
import signal
import time

import numpy as np
import psutil
import pytest

from agent.envs import watchdog
from agent.envs.base import EnvSettings
from agent.envs.factory import make_env
from agent.envs.timing import StepTime
from tests import real_envs
from tests.helpers import (
    QUIET,
    alive,
    assert_same_run,
    finish,
    read_json,
    resolve,
    start,
    wait_for_step,
)
from tests.real_envs import marks

SMALL = (
    "--layers=8 --learning_starts=40 --batch_size=16 --block_steps=0 --optimizer=adam "
    f"--train_freq=6 --num_envs=3 {QUIET}"
)
with_a_worker = pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
pytestmark = pytest.mark.usefixtures("marks_folder")


def real(name, **kwargs):
    arguments = str(kwargs).replace("'", '"').replace("True", "true")
    return [f"--env=tests.real_envs:{name}-v0", *[f"--env_kwargs={arguments}"] * bool(kwargs)]


def wait_for_mark(name, process):
    while not marks(name):
        assert process.poll() is None, finish(process)
        time.sleep(0.05)


def processes_with_marks():
    """All that this test has started, orphans included."""
    found = psutil.process_iter(["environ"])
    ours = [p for p in found if (p.info["environ"] or {}).get("MARKS") == os.environ["MARKS"]]
    psutil.wait_procs(ours, timeout=10)
    return alive(ours)


@pytest.mark.slow
@with_a_worker
def test_global_generators_give_one_result_across_workers_evaluations_and_resumes(cli, workers):
    flags = real("GlobalCoin"), SMALL
    straight = cli.train(*flags, "--steps=240 --run_name=straight")
    others = f"--env_workers={workers} --eval_freq=60 --eval_episodes=2"
    cli.ok(*flags, others, "--steps=120")
    assert_same_run(straight, cli.train(*flags, others, "--steps=240"))


def test_each_copy_has_streams_of_its_own_and_the_programs_are_left_alone():
    def tosses(seed, copy):
        env = make_env(EnvSettings(env="tests.real_envs:GlobalCoin-v0"), copy=copy)
        env.seed(np.random.SeedSequence(seed))
        return env.gym_env.unwrapped.prize, [env.reset()[0] for _ in range(40)]

    random.seed(5), np.random.seed(5)
    first, again, other = tosses(0, 0), tosses(0, 0), tosses(1, 1)
    assert first == again and first[0] != other[0] and first[1] != other[1]
    assert random.random() == random.Random(5).random()
    assert np.random.rand() == np.random.RandomState(5).rand()


def test_seeds_fit_an_int32(cli):
    real_envs.SEEDS.clear()
    cli.ok(real("Coin"), SMALL, "--steps=30 --eval_freq=30 --eval_episodes=40")
    seeds = {seed for seed in real_envs.SEEDS if seed is not None}
    assert len(seeds) > 40 and max(seeds) < 2**31


@pytest.mark.parametrize("preset", ["classic", "nature"])
def test_an_envs_own_time_limit_is_not_cut_short(preset):
    assert resolve({"env": "tests.real_envs:LongCoin-v0", "preset": preset}).max_frames == 200_000


@pytest.mark.slow
@with_a_worker
@pytest.mark.parametrize(
    ("fault", "said"), [("", ""), ("fail", "a fuse blew"), ("exit", "it called sys.exit()")]
)
def test_every_env_is_closed_however_training_ends(cli, workers, fault, said):
    result = cli(
        real("Marked", fault=fault, child=True), SMALL, f"--steps=120 --env_workers={workers}"
    )
    assert result.status == bool(fault) == len(result.err.splitlines()) and said in result.err
    assert not marks("open-*")


def test_an_env_that_is_refused_is_closed(cli):
    for flag in ("--wrappers=Nothing", "--actions=7"):
        cli.refused(real("Marked"), flag)
        assert not marks("open-*")


@pytest.mark.slow
def test_a_worker_that_dies_is_named_and_leaves_no_process(cli):
    result = cli(real("Marked", fault="die", child=True), SMALL, "--steps=120 --env_workers=1")
    assert result.status == 1 and "status 5, in env 0 of tests.real_envs:Marked" in result.err
    assert not [p for p in processes_with_marks() if "resource_tracker" not in str(p.cmdline())]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_a_stuck_env_is_named_and_the_time_limit_still_holds(cli, monkeypatch, workers):
    monkeypatch.setattr(watchdog, "STEP_SECONDS", 1)
    monkeypatch.setattr(
        "utils.system.stop_request.StopRequest.seconds_left",
        lambda _: 1 - len(marks("misbehaving")),
    )
    result = cli(real("Marked", fault="hang"), SMALL, f"--env_workers={workers} --max_minutes=9")
    assert result.status == 1
    assert "env 0 of tests.real_envs:Marked-v0" in result.err and "was stuck" in result.err
    assert not marks("open-*")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "workers", "number"), [("hang_in_c", 0, signal.SIGTERM), ("hang", 2, signal.SIGKILL)]
)
def test_a_signal_ends_a_stuck_run_and_all_its_processes(tmp_path, fault, workers, number):
    flags = (
        real("Marked", fault=fault, child=True),
        SMALL,
        f"--env_workers={workers} --data_dir={tmp_path}",
    )
    wait_for_mark("misbehaving", trainer := start(*flags))
    trainer.send_signal(number)
    result = finish(trainer)
    assert not processes_with_marks()
    assert not marks("open-*") if workers else result.status == 1 and "was stuck" in result.err


@pytest.mark.slow
def test_signals_close_the_envs_of_training_and_of_evaluation(tmp_path):
    run = tmp_path / "run"
    flags = real("Marked"), SMALL, f"--run_dir={run} --env_workers=1"
    wait_for_step(trainer := start(*flags, start_new_session=True), run, 1, key="step")
    os.killpg(trainer.pid, signal.SIGINT)
    assert finish(trainer).status == 130 and not marks("open-*")
    assert read_json(run / "status.json")["state"] == "paused"

    scorer = start(f"--run_dir={run} --mode=evaluate --episodes=1e8")
    while len(marks("open-*")) < 16 and scorer.poll() is None:
        time.sleep(0.05)
    scorer.terminate()
    assert finish(scorer).status == 143 and not marks("open-*")


@pytest.mark.parametrize(("high", "brightness"), [(255, 0.8), (1, 200.0)])
def test_a_picture_on_another_scale_than_its_space_is_refused(cli, high, brightness):
    line = cli.refused(real("Camera", high=high, brightness=brightness))
    assert f"between 0 and {brightness:g}, but its space declares 0 to {high}" in line


@pytest.mark.parametrize(("drawn", "shown"), [(0.8, 204), (204.0, 204), (300.0, 255), (204, 204)])
def test_a_drawing_may_be_floats(drawn, shown):
    kwargs = f'{{"brightness": {drawn}}}'
    env = make_env(EnvSettings(env="tests.real_envs:Camera-v0", env_kwargs=kwargs))
    env.reset()
    screen = env.screen()
    assert screen.dtype == np.uint8 and (screen == shown).all()


@pytest.mark.parametrize(
    ("seconds", "cpu_seconds", "cores", "gigabytes", "workers"),
    [
        (20e-6, 20e-6, 8, 16, 0),
        (5e-3, 5e-3, 8, 16, 8),
        (5e-3, 4e-3, 1, 16, 0),
        (5e-3, 5e-3, 12, 16, 11),  # None has more than 3 envs, as with 12 workers.
        (20e-3, 5e-3, 2, 16, 8),
        (20e-3, 0, 2, 16, 32),
        (20e-3, 0, 2, 0.2, 4),
    ],
)
def test_workers_follow_the_time_of_a_step(seconds, cpu_seconds, cores, gigabytes, workers):
    assert StepTime(seconds, cpu_seconds).workers(32, cores, int(gigabytes * 1e9)) == workers


@pytest.mark.slow
def test_an_env_that_waits_gets_workers_with_no_flag(cli):
    flags = real("Coin", pause=0.02), SMALL, "--steps=90"
    assert "Envs:     in 3 workers" in cli.ok(*flags).out
    assert_same_run(cli.train(*flags), cli.train(*flags, "--env_workers=0 --run_name=alone"))


@pytest.mark.slow
def test_a_slow_env_that_no_worker_can_make_stays_in_this_process(cli):
    result = cli.ok(real("Coin", pause=0.01, only_in=os.getpid()), SMALL, "--steps=30")
    assert "Envs:" not in result.out and "Finished at step 30" in result.out


def test_an_unknown_id_suggests_its_module(cli, tmp_path, monkeypatch):
    assert "--env=MODULE:harbour-fast-v0" in cli.refused("--env=harbour-fast-v0")
    (tmp_path / "packages").mkdir()
    (tmp_path / "packages/harbour_env.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path / "packages")
    assert "--env=harbour_env:harbour-fast-v0" in cli.refused("--env=harbour-fast-v0")
