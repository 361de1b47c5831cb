"""Runs of every released format open whole. tests/fixtures holds them as they were written."""

import json
import shutil

import pytest

import qarcade
from tests.helpers import ROOT, all_variables, read_csv, read_json, snapshot
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord

STORED = ROOT / "tests/fixtures/version-1"
MADE_BY = read_json(STORED / "made-by.json")


@pytest.mark.parametrize("name", ["cartpole", "pong"])
def test_a_run_of_the_first_release_resumes_and_plays(cli, tmp_path, name):
    run = shutil.copytree(STORED / name, tmp_path / name)
    games = read_csv(run / "log.csv")
    assert "at step 200" in cli.ok(f"--mode=play --run_dir={run} --episodes=1").out
    assert "Resuming at step 200" in cli.ok(f"--run_dir={run} --steps=400").out
    assert read_csv(run / "log.csv")[: len(games)] == games != read_csv(run / "log.csv")
    assert "Resuming at step 400" in cli.ok(f"--run_dir={run} --steps=440").out


@pytest.mark.parametrize("name", MADE_BY)
def test_it_plays_the_same_episodes_and_its_command_finds_it_and_trains_on(cli, name):
    made = MADE_BY[name]
    run = shutil.copytree(STORED / name, cli.data_dir / made["folder"])
    before, weights = snapshot(run), all_variables(run)
    assert "Already finished" in cli.ok(made["command"]).out
    assert str(run) in cli.ok("--mode=list").out.replace(made["folder"], str(run))
    assert snapshot(run) == before, "opening a run changes nothing"
    played = qarcade.evaluate(run, episodes=3)
    assert (played["scores"], played["lengths"]) == (made["scores"], made["lengths"])

    result = cli.ok(made["command"], f"--steps={made['step'] + 300} --episodes=9999")
    assert f"Run:      {run}\n" in result.out and f"Resuming at step {made['step']:,}" in result.out
    assert all_variables(run)["optimizer_steps"] > weights["optimizer_steps"]
    assert read_json(run / "settings.json")["format_version"] == 2
    assert not cli.ok("--mode=report").err.count("left out")


@pytest.mark.parametrize(
    ("env", "reading"),
    [("Board", ("picture", "first")), ("Table", ("picture", "last")), ("Sign", ("vector", "auto"))],
)
def test_an_observation_that_was_read_by_its_shape_still_is(cli, tmp_path, env, reading):
    run = shutil.copytree(STORED / "cartpole", tmp_path / "run")
    name = f"tests.odd_envs:{env}-v0"
    (run / "settings.json").write_text(json.dumps(read_json(run / "settings.json") | {"env": name}))
    out = cli.ok(f"--run_dir={run} --env={name} --dry_run").out
    assert f"--observation={reading[0]} " in out
    assert reading[0] == "vector" or f"--channels={reading[1]} " in out


def test_a_run_from_before_the_target_entropy_could_fall_holds_it_constant(tmp_path):
    run = shutil.copytree(qarcade.pretrained("Walker2d"), tmp_path / "run")
    saved = read_json(run / "settings.json")
    saved.pop("target_entropy_final", None)
    (run / "settings.json").write_text(json.dumps(saved))
    assert RunRecord.read(RunFolder(run)).settings.target_entropy_final is None


def test_a_newer_format_is_refused_by_name(cli, tmp_path):
    run = shutil.copytree(STORED / "cartpole", tmp_path / "run")
    saved = read_json(run / "settings.json")
    (run / "settings.json").write_text(json.dumps(saved | {"format_version": 99}))
    for mode in ("train", "play"):
        assert "format_version 99" in cli.refused(f"--mode={mode} --run_dir={run}")
