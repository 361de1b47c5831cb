"""Against a real MLflow store on disk, and W&B's offline mode."""

import os
import select
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from tests.helpers import CARTPOLE, ROOT, finish, read_csv, read_json, start
from utils.tracking import callback, sender

FLAGS = CARTPOLE, "--log_freq=80 --eval_freq=160 --eval_episodes=1 --video_freq=1000"


@pytest.mark.slow
def test_mlflow_keeps_one_record_with_no_doubled_points_after_a_kill(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    run = cli.train(*FLAGS, "--track=mlflow --steps=160")
    shutil.copytree(run, tmp_path / "earlier")
    cli.ok(f"--run_dir={run} --steps=320")
    # As after a kill, the run goes back to a checkpoint that the tracker is ahead of.
    assert not cli.ok(f"--run_dir={tmp_path}/earlier --steps=480").err

    import mlflow

    client = mlflow.MlflowClient()
    (record,) = client.search_runs([client.get_experiment_by_name("qarcade").experiment_id])

    def curve(name):
        points = client.get_metric_history(record.info.run_id, name)
        return sorted((point.step, point.value) for point in points)

    games = read_csv(tmp_path / "earlier/log.csv")
    assert curve("episode/score") == [(int(row["step"]), float(row["score"])) for row in games]
    assert [step for step, _ in curve("evaluation/mean")] == [160, 320, 480]
    assert len(curve("learning/loss")) == 5 and record.info.status == "FINISHED"
    assert (record.data.params["layers"], record.data.tags["steps"]) == ("16", "480")
    assert len(client.list_artifacts(record.info.run_id, "videos")) == 1


@pytest.mark.slow
def test_wandb_offline_gets_both_parts_of_a_run_under_one_id(tmp_path):
    offline = dict(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", HOME=str(tmp_path))
    for steps in (160, 320):
        flags = *FLAGS, f"--track=wandb --steps={steps} --run_dir={tmp_path}/run"
        result = finish(start(*flags, env=os.environ | offline, cwd=tmp_path))
        assert result.status == 0 and "warning" not in result.err, result.err
    run_id = read_json(tmp_path / "run/settings.json")["run"]["id"]
    parts = sorted(tmp_path.glob(f"wandb/offline-run-*/run-{run_id}.wandb"))
    assert len(parts) == 2 and list(parts[0].parent.glob("files/media/videos/*.mp4"))
    for part in parts:
        for word in (b"episode/score", b"evaluation/mean", b"learning/loss", b"replay_size"):
            assert word in part.read_bytes()


@pytest.mark.parametrize("fault", ["raises", "hangs"])
def test_a_tracker_that_fails_never_stops_training(cli, monkeypatch, fault):
    def load(name):
        threading.Event().wait(None if fault == "hangs" else 0)
        raise ConnectionError("no route")

    monkeypatch.setattr(callback, "_load", load)
    monkeypatch.setattr(sender, "PATIENCE_SECONDS", 1 if fault == "hangs" else 60)
    monkeypatch.setattr(sender, "_PAUSE_SECONDS", 0.01)
    result = cli.ok(CARTPOLE, "--track=mlflow --steps=160")
    assert "Finished at step 160" in result.out
    assert {"raises": "retried: no route", "hangs": "has not answered"}[fault] in result.err
    assert "record lacks" in result.err and result.err.count("warning") <= 2


def test_each_call_fails_alone_and_points_are_sent_again(cli, monkeypatch):
    failures, steps, states = dict(open=1, points=1, video=99, close=1), [], []

    def fail(call):
        failures[call] -= 1
        if failures[call] >= 0:
            raise ConnectionError(f"no {call}")

    class Flaky:
        def __init__(self, run):
            fail("open")

        def log_points(self, points):
            fail("points")
            steps.extend(point.step for point in points if point.curve == "episode/score")

        def log_video(self, step, path):
            fail("video")

        def close(self, state):
            fail("close")
            states.append(state)

    monkeypatch.setattr(callback, "_load", lambda name: Flaky)
    monkeypatch.setattr(sender, "_PAUSE_SECONDS", 0.01)
    result = cli.ok(*FLAGS, f"--track=mlflow --steps=400 --run_dir={cli.data_dir}")
    assert steps == [int(row["step"]) for row in read_csv(cli.data_dir / "log.csv")] != []
    assert states == ["finished"]
    assert result.err.count("no video") == 1 and "record lacks 1 video of" in result.err


OPEN_RECORD = """
import pathlib, sys
from settings import LEARNING_NAMES
from utils.tracking.base import Point
from utils.tracking.mlflow_tracker import MLflowTracker
print(flush=True)
sys.stdin.read()
run = dict(id=sys.argv[1], folder=pathlib.Path(), provenance={})
tracker = MLflowTracker(run | dict(settings=dict.fromkeys(LEARNING_NAMES, 1)))
for _ in range(2):  # As when the answer to a call is lost.
    tracker.log_points([Point(name, 5, 1.5, 0) for name in ("a", "b//../c/", "d" * 300)])
tracker.close("finished")
"""


@pytest.fixture
def new_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/new store/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_runs_that_start_together_on_a_new_mlflow_store_all_get_a_record(new_store):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    runs = [subprocess.Popen([sys.executable, "-c", OPEN_RECORD, x], **pipes) for x in "abc"]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.close()
    assert [run.wait() for run in runs] == [0, 0, 0]

    import mlflow

    client = mlflow.MlflowClient()
    records = client.search_runs([client.get_experiment_by_name("qarcade").experiment_id])
    assert sorted(record.data.tags["qarcade_id"] for record in records) == ["a", "b", "c"]
    for record in records:
        assert record.info.status == "FINISHED" and len(record.data.metrics) == 3
        assert len(client.get_metric_history(record.info.run_id, "a")) == 1


@pytest.mark.slow
def test_mlflow_experiment_id_names_the_experiment(cli, new_store, monkeypatch):
    import mlflow

    client = mlflow.MlflowClient()
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", mine := client.create_experiment("mine"))
    assert not cli.ok(CARTPOLE, "--track=mlflow --steps=80").err
    assert len(client.search_runs([mine])) == 1
    assert not client.get_experiment_by_name("qarcade")


CHECK_LOGIN = """
import os, pathlib, main
from settings import UsageError
from utils.tracking.callback import check_installed
def passes(**variables):
    os.environ.update(variables)
    try:
        return check_installed("wandb") is None
    except UsageError:
        return False
    finally:
        for name in variables:
            del os.environ[name]
assert main.main(["--env=CartPole-v1", "--track=wandb", "--steps=8", "--data_dir=data"]) == 2
assert passes(WANDB_MODE="offline") and passes(WANDB_API_KEY="0" * 40)
assert not passes() and not passes(WANDB_API_KEY="too short")
pathlib.Path(".netrc").write_text(
    f"machine {os.environ['WANDB_BASE_URL'][7:]}\\n login user\\n password {'0' * 40}\\n"
)
assert passes()
"""


@pytest.mark.slow
def test_wandb_without_a_login_is_refused_before_training_and_with_no_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        variables = dict(
            HOME=str(tmp_path),
            PYTHONPATH=str(ROOT),
            WANDB_ERROR_REPORTING="false",
            WANDB_BASE_URL=f"http://127.0.0.1:{server.getsockname()[1]}",
        )
        result = subprocess.run(
            [sys.executable, "-c", CHECK_LOGIN],
            env=variables, cwd=tmp_path, capture_output=True, text=True, timeout=200,
        )  # fmt: skip
        assert not select.select([server], [], [], 0)[0]
    assert result.returncode == 0, result.stderr
    (line,) = result.stderr.splitlines()
    assert "wandb login" in line and not (tmp_path / "data").exists()


def test_only_the_chosen_trackers_variables_go_to_other_machines(monkeypatch):
    variables = dict(
        WANDB_MODE="offline", WANDB_SERVICE="here", MLFLOW_EXPERIMENT_ID="3", NONE_A=""
    )
    monkeypatch.setattr(os, "environ", variables)
    assert callback.variables_of("wandb") == {"WANDB_MODE": "offline"}
    assert callback.variables_of("none") == {}
