"""Stop a run in any way, run the same command, and it ends as an uninterrupted run does."""

import json
import shutil
import signal
import subprocess
import sys
import time
import urllib.request

import numpy as np
import psutil
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import settings
from tests.helpers import (
    CARTPOLE,
    PONG,
    QUIET,
    ROOT,
    VARIANTS,
    all_variables,
    assert_same_run,
    finish,
    read_csv,
    read_json,
    snapshot,
    start,
    wait_for_step,
)  # fmt: skip
from utils.play_checkpoints import PlayCheckpoints


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_runs_resumes_and_plays_on_pong(cli, variant):
    flags = PONG, VARIANTS[variant], "--quantiles=4 --atoms=5 --rollout_steps=8 --rollout_epochs=2"
    straight = cli.train(*flags, "--steps=240 --run_name=straight")
    cli.ok(*flags, "--steps=170 --run_name=resumed")
    assert_same_run(straight, cli.train(*flags, "--steps=240 --run_name=resumed"))
    assert "Game 1: score" in cli.ok("--mode=play --episodes=1 --eval_max_frames=50").out


@pytest.mark.parametrize("preset", [p for p in settings.PRESETS if p not in ("fast", "classic")])
def test_the_papers_presets_learn_on_pong(cli, preset):
    small = "--num_envs=2 --rollout_steps=2 --learning_starts=48 --replay_size=99 --batch_size=4"
    run = cli.train(f"--preset={preset} --steps=56", small, QUIET)
    state = cli.ok(f"--run_dir={run} --mode=evaluate --episodes=1 --eval_max_frames=40")
    assert "at step 56" in state.out
    slots = [x for name, x in all_variables(run).items() if name.startswith("online/conv1/bias/")]
    assert any(np.ptp(x) > 0 for x in slots), "gradients reached the first layer"


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        (f"{PONG} --env=Breakout --per --n_step=3 --double --dueling --threads=2 --onednn", 1600),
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


def lose_the_last_save(cli):
    """A run whose logs are ahead of its checkpoint, as after a kill."""
    flags = CARTPOLE, "--run_name=a --log_freq=80"
    run = cli.train(*flags, "--steps=400")
    shutil.copytree(run / "graphVars", run / "kept")
    cli.ok(*flags, "--steps=900")
    shutil.rmtree(run / "graphVars")
    (run / "kept").rename(run / "graphVars")
    with (run / "log.csv").open("a") as log:
        log.write("9")
    return run


def rust_loader_steps(logdir):
    """The steps of episode/reward, from the real TensorBoard with its default loader."""
    command = [ROOT / "tests/serve_tensorboard.py", logdir]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            for _ in range(100):
                if json.load(urllib.request.urlopen(f"{url}data/plugin/scalars/tags")):
                    break
                time.sleep(0.1)
            time.sleep(0.5)
            query = f"{url}data/plugin/scalars/scalars?run=train&tag=episode/reward"
            return [step for _, step, _ in json.load(urllib.request.urlopen(query))]
        finally:
            server.kill()


def test_curves_never_double_back_in_either_tensorboard_loader(cli):
    run = lose_the_last_save(cli)
    already_open = EventAccumulator(str(run / "summaries/train")).Reload()
    cli.ok(f"--run_dir={run} --steps=700")
    steps = [int(row["step"]) for row in read_csv(run / "log.csv")]
    assert steps == sorted(set(steps)) and 600 < steps[-1] <= 704
    for loader in (already_open, EventAccumulator(str(run / "summaries/train"))):
        assert [event.step for event in loader.Reload().Tensors("episode/reward")] == steps
        assert [event.step for event in loader.Tensors("learning/epsilon")] == [*range(80, 704, 80)]
    assert rust_loader_steps(run / "summaries") == steps
    files = (run / "summaries/train").iterdir()
    written = [event for path in files for event in tf.compat.v1.train.summary_iterator(str(path))]
    assert sum(bool(event.graph_def) for event in written) == 1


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


def test_the_clock_saves_and_max_minutes_pauses(cli):
    import qarcade

    flags = dict(env="CartPole-v1", layers="8", steps=10**9, video_freq=0, eval_freq=0)
    run = qarcade.train(**flags, data_dir=cli.data_dir, max_minutes=0.07, checkpoint_seconds=0.1)
    status = read_json(run / "status.json")
    assert status["state"] == "paused" and status["saved_step"] == status["step"] > 0
    assert len(list(run.glob("graphVars/play/*.index"))) > 1


def test_flags_that_would_change_the_learning_are_refused_by_name(cli):
    run = cli.train(CARTPOLE, "--steps=160 --run_name=a")
    before = snapshot(run)
    line = cli.refused(CARTPOLE, "--run_name=a --n_step=2 --learning_rate=0.5")
    assert "--n_step=2 (the run has 3)" in line and "--learning_rate=0.5" in line
    assert "new --run_name" in line and snapshot(run) == before
    assert "last bits" in cli.ok(CARTPOLE, "--run_name=a --steps=200 --threads=2 --log_freq=9").err


def test_retuning_a_preset_breaks_no_run(cli, monkeypatch):
    straight = cli.train(CARTPOLE, "--discount=0.9 --steps=400 --run_name=straight")
    run = cli.train(CARTPOLE, "--discount=0.9 --steps=200")
    retuned = settings.PRESETS["classic"] | {"discount": 0.9, "batch_size": 5}
    monkeypatch.setitem(settings.PRESETS, "classic", retuned)
    assert cli.train(CARTPOLE, "--discount=0.9 --steps=400") == run
    assert_same_run(straight, run)


def test_commands_keep_their_own_runs_when_a_retuned_preset_gives_them_one_name(cli, monkeypatch):
    plain, changed = (cli.train(CARTPOLE, flag, "--steps=8") for flag in ("", "--discount=0.9"))
    retuned = settings.PRESETS["classic"] | {"discount": 0.9, "batch_size": 5}
    monkeypatch.setitem(settings.PRESETS, "classic", retuned)
    assert cli.train(CARTPOLE, "--steps=16") == plain
    assert cli.train(CARTPOLE, "--discount=0.9 --steps=16") == changed
    new = cli.train(CARTPOLE, "--batch_size=5 --steps=8")
    assert new not in (plain, changed) and read_json(new / "settings.json")["batch_size"] == 5
    assert cli.train(CARTPOLE, "--batch_size=5 --steps=16") == new


def test_a_moved_run_resumes_and_plays_under_an_awkward_path(cli, tmp_path):
    straight = cli.train(CARTPOLE, "--steps=400 --run_name=straight")
    moved = tmp_path / "my runs [1] é" / "a*b: $(c)"
    moved.parent.mkdir()
    cli.train(CARTPOLE, "--steps=200").rename(moved)
    assert "Resuming at step 200" in cli.ok([f"--run_dir={moved}"], "--steps=400").out
    assert_same_run(straight, moved)
    cli.ok("--mode=play --episodes=1", [f"--data_dir={moved.parent}"])
    assert len(list((moved / "gymRecordings/playingVids").iterdir())) == 1


def test_five_resumes_still_prune_and_keep_their_videos(cli):
    videos = {}
    for steps in range(240, 1441, 240):
        flags = f"--steps={steps} --checkpoint_steps=80 --num_envs=1"
        run = cli.train(
            "--env=tests.toy_envs:Catch-v0 --network=mlp", QUIET, flags, "--video_freq=40"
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
    assert "starting new games" in result.err and "Opaque.engine" in result.err
    (log,) = cli.data_dir.rglob("log.csv")
    assert [int(row["step"]) for row in read_csv(log)] == [7, 14, 27, 34]


@pytest.mark.parametrize("name", ["cartpole", "pong"])
def test_a_version_1_run_folder_resumes_and_plays(cli, tmp_path, name):
    run = shutil.copytree(ROOT / "tests/fixtures/version-1" / name, tmp_path / name)
    games = read_csv(run / "log.csv")
    assert "at step 200" in cli.ok(f"--mode=play --run_dir={run} --episodes=1").out
    assert "Resuming at step 200" in cli.ok(f"--run_dir={run} --steps=400").out
    assert read_csv(run / "log.csv")[: len(games)] == games != read_csv(run / "log.csv")


def test_a_setting_that_an_older_run_lacks_takes_its_default_and_a_newer_format_is_refused(cli):
    run = cli.train(CARTPOLE, "--steps=160")
    saved = read_json(run / "settings.json")
    del saved["log_freq"], saved["max_grad_norm"]
    (run / "settings.json").write_text(json.dumps(saved))
    cli.ok(f"--run_dir={run} --steps=200")
    assert read_json(run / "settings.json")["max_grad_norm"] == 0
    (run / "settings.json").write_text(json.dumps(saved | {"format_version": 2}))
    for mode in ("train", "play"):
        assert "format_version 2" in cli.refused(f"--mode={mode} --run_dir={run}")
