"""Stop a run in any way, run the same command, and it ends as an uninterrupted run does."""

import itertools
import signal
import time
import types

import psutil
import pytest

from tests.helpers import (
    CARTPOLE,
    FAST_PONG,
    PONG,
    QUIET,
    VARIANTS,
    assert_same_run,
    finish,
    read_csv,
    read_json,
    snapshot,
    start,
    wait_for_step,
)
from utils.checkpoints.play_checkpoints import PlayCheckpoints


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_runs_resumes_and_plays_on_pong(cli, variant):
    flags = PONG, VARIANTS[variant], "--quantiles=4 --atoms=5 --rollout_steps=8 --rollout_epochs=2"
    straight = cli.train(*flags, "--steps=240 --run_name=straight")
    cli.ok(*flags, "--steps=170 --run_name=resumed")
    assert_same_run(straight, cli.train(*flags, "--steps=240 --run_name=resumed"))
    assert "Episode 1: score" in cli.ok("--mode=play --episodes=1 --eval_max_frames=50").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        (f"{FAST_PONG} --env=Breakout --per --double --dueling --threads=2 --onednn", 1600),
        (f"{CARTPOLE} --eval_freq=1000 --eval_episodes=2 --ema_decay=0.9", 12_000),
    ],
    ids=["sticky breakout", "cartpole"],
)
def test_fresh_processes_survive_signals_and_kills(tmp_path, flags, steps):
    flags = flags, f"--steps={steps} --checkpoint_steps={steps // 16}"
    straight, run = tmp_path / "straight", tmp_path / "run"
    reference = start(*flags, f"--run_dir={straight}")
    for eighths, number in ((1, signal.SIGTERM), (3, signal.SIGKILL)):
        process = start(*flags, f"--run_dir={run}")
        wait_for_step(process, run, steps * eighths // 8)
        time.sleep(0.05)
        process.send_signal(number)
        result, status = finish(process), read_json(run / "status.json")
        if number == signal.SIGTERM:
            assert result.status == 143 and "the same command continues" in result.out
            assert status["state"] == "paused" and status["saved_step"] == status["step"] < steps
    result = finish(start(f"--run_dir={run}"))
    assert (result.status, result.err, finish(reference).status) == (0, "", 0)
    assert "Resuming at step" in result.out
    assert_same_run(straight, run)
    assert read_csv(run / "evaluations.csv") == read_csv(straight / "evaluations.csv")


@pytest.mark.slow
def test_a_live_run_is_locked_but_can_be_played_and_ctrl_c_saves_it(cli, tmp_path):
    run = tmp_path / "run"
    flags = CARTPOLE, f"--run_dir={run} --steps=1M --checkpoint_steps=8 --env_workers=1"
    process = start(*flags, start_new_session=True)
    try:
        wait_for_step(process, run, 200)
        assert "already training" in cli.refused(*flags)
        assert "Mean:" in cli.ok(f"--mode=evaluate --run_dir={run} --episodes=2").out
        steps, deadline = set(), time.monotonic() + 60
        while len(steps) < 15 and time.monotonic() < deadline:  # It prunes at every save.
            steps.add(PlayCheckpoints(run / "graphVars/play").load("latest")[0])
        workers = psutil.Process(process.pid).children()
        for member in (*workers, process):  # As a terminal does.
            member.send_signal(signal.SIGINT)
        for worker in workers[1:]:  # The first child is multiprocessing's own.
            worker.send_signal(signal.SIGHUP)
        result = finish(process)
    finally:
        process.kill()
    assert len(steps) == 15 and (result.status, result.err) == (130, "")
    assert workers and all(w.status() == "zombie" for w in psutil.wait_procs(workers, 5)[1])


def test_a_finished_run_says_so_and_a_larger_budget_extends_it_on_the_old_schedules(cli):
    flags = CARTPOLE, "--preset=pqn --n_step=1 --num_envs=8 --rollout_steps=4 --run_name=a"
    run = cli.train(*flags, "--steps=400")
    before = snapshot(run)
    assert "Already finished at step 400" in cli.ok(*flags, "--steps=400").out
    assert snapshot(run) == before
    cli.ok(f"--run_dir={run} --steps=800")
    assert read_json(run / "settings.json")["epsilon_steps"] == 40
    late = [row for row in read_csv(run / "log.csv") if int(row["step"]) > 400]
    assert {row["epsilon"] for row in late} == {"0.001"}


@pytest.mark.slow
def test_the_clock_saves_and_max_minutes_pauses(cli, monkeypatch):
    import qarcade

    # A clock that moves only as it is read, so that a slow machine gets as far as a quick one.
    clock = types.SimpleNamespace(monotonic=itertools.count(0, 0.01).__next__)
    for module in ("agent.training.trainer", "utils.system.stop_request"):
        monkeypatch.setattr(f"{module}.time", clock)
    flags = dict(env="CartPole-v1", layers="8", steps=10**9, video_freq=0, eval_freq=0)
    run = qarcade.train(**flags, data_dir=cli.data_dir, max_minutes=0.07, checkpoint_seconds=1)
    status = read_json(run / "status.json")
    assert status["state"] == "paused" and status["saved_step"] == status["step"] > 0
    assert len(list(run.glob("graphVars/play/*.index"))) > 1


@pytest.mark.slow
def test_five_resumes_still_prune_and_keep_their_videos(cli):
    videos = {}
    for steps in range(240, 1441, 240):
        flags = f"--steps={steps} --checkpoint_steps=80 --num_envs=1"
        run = cli.train(
            "--env=tests.toy_envs:Catch-v0 --observation=picture --network=mlp",
            QUIET,
            flags,
            "--video_freq=40",
        )
        now = snapshot(run / "gymRecordings")
        assert videos.items() < now.items()
        videos = now
    assert len(list(run.glob("graphVars/train/*-step-*"))) == 2
    assert len(list(run.glob("graphVars/train/replay/*"))) == 2
    assert len(list(run.glob("graphVars/play/*.index"))) == 10


def test_an_env_that_cannot_be_captured_starts_new_games_and_says_so(cli):
    flags = "--env=tests.toy_envs:Opaque-v0 --num_envs=1 --learning_starts=10", QUIET
    cli.ok(*flags, "--steps=20")
    result = cli.ok(*flags, "--steps=40")
    assert "starting new episodes" in result.err and "Opaque.engine" in result.err
    (log,) = cli.data_dir.rglob("log.csv")
    assert [int(row["step"]) for row in read_csv(log)] == [7, 14, 27, 34]
