import json

import pytest

from tests.helpers import CARTPOLE, QUIET, ROOT, assert_same_run, read_csv, read_json, snapshot
from tests.utils.report.test_report import fake_run
from utils.system import provenance
from utils.utility import Utility


def listed(cli, flags=""):
    cli.ok(f"--mode=list --out={cli.data_dir}/runs.json", flags)
    return {row["run"]: row for row in json.loads((cli.data_dir / "runs.json").read_text())}


def test_each_run_is_listed_with_what_was_changed_and_flags_filter(cli):
    run = cli.train("--env=CartPole-v1 --steps=64 --double --discount=0.5 --video_freq=0 --seed=2")
    fake_run(cli.data_dir, "=pong", 3)
    fake_run(cli.data_dir, "bad", 3).settings_file.write_text("{")
    (row,) = listed(cli, "--env=cartpole").values()
    shown = [row[name] for name in ("variant", "changed", "seed", "state", "step")]
    assert shown == ["DQN double", "discount=0.5", 2, "finished", 64]
    assert row["bytes"] == sum(map(len, snapshot(run).values())) and row["age_seconds"] < 300
    assert listed(cli, "--nodouble").keys() == {"=pong"}
    result = cli.ok("--mode=list")
    assert "3.0 (evaluation)" in result.out and "bad/settings.json" in result.err
    cli.ok(f"--mode=list --env=Pong --out={cli.data_dir}/runs.CSV")
    assert [row["run"] for row in read_csv(cli.data_dir / "runs.CSV")] == ["'=pong"]
    assert ".csv or .json" in cli.refused("--mode=list --out=runs.xlsx")
    assert "no run" in cli.ok("--mode=list --seed=9").out


def test_a_run_is_running_only_while_its_trainer_lives(cli):
    folder = fake_run(cli.data_dir, "a", 1, state="running")
    with Utility(folder).lock():
        assert listed(cli)["a"]["state"] == "running"
        assert "already training" in cli.refused(f"--run_dir={folder.root} --restart")
    assert listed(cli)["a"]["state"] == "died"


@pytest.mark.slow
def test_restart_keeps_the_old_run_whole_and_begins_again(cli):
    run = cli.train(CARTPOLE, "--steps=200")
    before = snapshot(run)
    assert "need evaluations" in cli.refused(CARTPOLE, "--restart --target_score=1")
    assert "does not fit" in cli.refused(CARTPOLE, "--restart --eval_env=Pong")
    again = cli.ok(CARTPOLE, "--steps=200 --restart")
    first = run.with_name(f"{run.name}.set-aside-1")
    assert "Resuming" not in again.out and list(snapshot(first).values()) == list(before.values())
    assert_same_run(first, run)
    assert not cli.ok(f"--run_dir={run} --restart").err
    assert_same_run(run.with_name(f"{run.name}.set-aside-2"), run)
    assert str(run) + " at step" in cli.ok("--mode=evaluate --episodes=1").out
    assert "on 1 run" in cli.ok("--mode=report").out and len(listed(cli)) == 3
    settings = read_json(run / "settings.json") | {"seed": 5, "run": None}
    cli.ok(f"--run_dir={run} --restart --seed=5")
    assert read_json(run / "settings.json") | {"run": None} == settings


def test_restart_moves_no_folder_that_is_not_a_run(cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    cli.ok(CARTPOLE, f"--steps=8 --restart --run_dir={tmp_path}/mine")
    assert (tmp_path / "mine/notes.txt").exists()
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/settings.json").write_text('{"font": 12}')
    cli.refused(CARTPOLE, f"--restart --run_dir={tmp_path}/thesis")
    assert (tmp_path / "thesis/settings.json").exists()


def test_restart_begins_again_in_the_same_place_by_any_path(cli, tmp_path, monkeypatch):
    run = cli.train(CARTPOLE, "--steps=16")
    (tmp_path / "latest").symlink_to(run)
    cli.ok(f"--run_dir={tmp_path}/latest --restart --steps=8")
    assert read_json(run / "status.json")["step"] == 8
    monkeypatch.chdir(run)
    paused = cli.ok("--run_dir=. --restart --steps=1M --max_minutes=0.0001")
    assert read_json(run / "status.json")["state"] == "paused"
    assert "Leave out --restart" in paused.out


def test_restart_with_another_preset_takes_that_presets_algorithm(cli):
    run = cli.train("--env=CartPole-v1 --steps=16", QUIET)
    cli.ok(f"--run_dir={run} --restart --preset=ppo")
    assert read_json(run / "settings.json")["algorithm"] == "ppo"


def test_an_atari_score_from_games_that_the_run_itself_cuts_short_is_marked(cli):
    folder = fake_run(cli.data_dir, "a", -2, max_frames=500)
    folder.evaluation_file.write_text(
        json.dumps(read_json(folder.evaluation_file) | {"truncated": 1})
    )
    assert listed(cli)["a"]["scored_by"] == "cut short"


def test_a_run_records_each_command_and_code_that_trained_it(cli):
    run = cli.train(CARTPOLE, "--steps=16")
    cli.ok(f"--run_dir={run} --steps=32")
    first, second = read_json(run / "settings.json")["run"]["provenance"]
    assert "--env=CartPole-v1" in first["command"] and second["command"].endswith("--steps=32")
    assert first["device"] == "CPU, 1 thread" and first["cpu"]
    version = cli.ok("--version").out
    assert first["qarcade"] in version and first["commit"] in version
    assert f"version: {provenance.VERSION}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("total_timesteps=5", "steps"), ("buffer-size=5", "replay_size"), ("lr=1", "learning_rate"),
     ("gamma=1", "discount"), ("game=Pong", "env"), ("resume", "run_dir")],
)  # fmt: skip
def test_other_trainers_words_get_our_flag(cli, theirs, ours):
    assert f"--{ours}" in cli.refused(f"--{theirs}").partition(";")[2]


def test_sticky_in_evaluation_points_to_eval_env(cli):
    folder = fake_run(cli.data_dir, "a", 1, "PongNoFrameskip-v4")
    for which in ("", f"--run_dir={folder.root}"):
        assert "--eval_env" in cli.refused("--mode=evaluate --sticky=0.25", which)
