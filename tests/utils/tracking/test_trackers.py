"""Against a real MLflow store on disk, and W&B's offline mode."""

import os
import shutil
import threading

import pytest

from tests.helpers import CARTPOLE, finish, read_csv, read_json, start
from utils.tracking import callback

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
        assert result.status == 0 and "without it" not in result.err, result.err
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
    monkeypatch.setattr(callback, "PATIENCE_SECONDS", 0.5)
    result = cli.ok(CARTPOLE, "--track=mlflow --steps=160")
    assert "Finished at step 160" in result.out
    assert {"raises": "goes on without it: no route", "hangs": "has not answered"}[
        fault
    ] in result.err
