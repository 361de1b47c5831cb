import pytest

from agent.runs.presets import PRESETS
from tests.helpers import (
    CARTPOLE,
    QUIET,
    assert_same_run,
    read_json,
    snapshot,
)


def test_flags_that_would_change_the_learning_are_refused_by_name(cli):
    run = cli.train(CARTPOLE, "--steps=160 --run_name=a")
    before = snapshot(run)
    line = cli.refused(CARTPOLE, "--run_name=a --n_step=2 --learning_rate=0.5")
    assert "--n_step=2 (the run has 3)" in line and "--learning_rate=0.5" in line
    assert "new --run_name" in line and snapshot(run) == before
    assert "last bits" in cli.ok(CARTPOLE, "--run_name=a --steps=200 --threads=2 --log_freq=9").err


@pytest.mark.slow
def test_retuning_a_preset_breaks_no_run(cli, monkeypatch):
    straight = cli.train(CARTPOLE, "--discount=0.9 --steps=400 --run_name=straight")
    run = cli.train(CARTPOLE, "--discount=0.9 --steps=200")
    retuned = PRESETS["classic"] | {"discount": 0.9, "batch_size": 5}
    monkeypatch.setitem(PRESETS, "classic", retuned)
    assert cli.train(CARTPOLE, "--discount=0.9 --steps=400") == run
    assert_same_run(straight, run)


@pytest.mark.slow
def test_commands_keep_their_own_runs_when_a_retuned_preset_gives_them_one_name(cli, monkeypatch):
    plain, changed = (cli.train(CARTPOLE, flag, "--steps=8") for flag in ("", "--discount=0.9"))
    retuned = PRESETS["classic"] | {"discount": 0.9, "batch_size": 5}
    monkeypatch.setitem(PRESETS, "classic", retuned)
    assert cli.train(CARTPOLE, "--steps=16") == plain
    assert cli.train(CARTPOLE, "--discount=0.9 --steps=16") == changed
    new = cli.train(CARTPOLE, "--batch_size=5 --steps=8")
    assert new not in (plain, changed) and read_json(new / "settings.json")["batch_size"] == 5
    assert cli.train(CARTPOLE, "--batch_size=5 --steps=16") == new


def test_a_command_keeps_its_run_when_a_newer_one_fits_its_flags_too(cli, monkeypatch):
    old = cli.train(CARTPOLE, "--discount=0.9 --steps=8")
    monkeypatch.setitem(PRESETS, "classic", PRESETS["classic"] | {"discount": 0.9})
    assert cli.train(CARTPOLE, "--steps=8") != old
    assert cli.train(CARTPOLE, "--discount=0.9 --steps=16") == old


@pytest.mark.slow
def test_a_moved_run_resumes_and_plays_under_an_awkward_path(cli, tmp_path):
    straight = cli.train(CARTPOLE, "--steps=400 --run_name=straight")
    moved = tmp_path / "my runs [1] é" / "a*b: $(c)"
    moved.parent.mkdir()
    cli.train(CARTPOLE, "--steps=200").rename(moved)
    assert "Resuming at step 200" in cli.ok([f"--run_dir={moved}"], "--steps=400").out
    assert_same_run(straight, moved)
    cli.ok("--mode=play --episodes=1", [f"--data_dir={moved.parent}"])
    assert len(list((moved / "gymRecordings/playingVids").iterdir())) == 1


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--head=scalar", "--n_step=3", "--algorithm=pqn"])
def test_a_command_from_when_fast_was_tiny_resumes_its_run(cli, monkeypatch, flags):
    flags = f"--num_envs=2 {flags} {QUIET}"
    with monkeypatch.context() as patch:
        patch.setitem(PRESETS, "fast", PRESETS["tiny"])
        run = cli.train(flags, "--steps=4")
    assert cli.train(flags, "--steps=8") == run
    assert read_json(run / "settings.json").items() >= {"frame_size": 42, "steps": 8}.items()
