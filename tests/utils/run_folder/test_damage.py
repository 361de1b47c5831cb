"""Edited settings, bad runs among good ones, locks, and awkward file systems."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import CARTPOLE, ROOT, read_json, snapshot
from utils.run_folder import lock
from utils.run_folder.layout import RunFolder
from utils.system import files

MISSING = object()


@pytest.mark.slow
@pytest.mark.parametrize("has_records", [True, False], ids=["new run", "first release"])
def test_edited_settings_get_one_line_naming_the_key_and_change_nothing(cli, tmp_path, has_records):
    run = tmp_path / "run"
    if has_records:
        cli.ok(CARTPOLE, f"--steps=200 --run_dir={run}")
    else:
        shutil.copytree(ROOT / "tests/fixtures/version-1/cartpole", run)
    saved = read_json(run / "settings.json")
    edits = [
        ("steps", "many"), ("discount", MISSING), ("log_freq", MISSING), ("num_envs", 3),
        ("layers", "16 16"), ("head", "c52"), ("lr_steps", None), ("run", []),
        ("versions", MISSING),
        *[("discount", 0.5)] * has_records,
    ]  # fmt: skip
    for key, value in edits:
        edited = {name: x for name, x in (saved | {key: value}).items() if x is not MISSING}
        (run / "settings.json").write_text(json.dumps(edited))
        before = snapshot(run)
        assert key in cli.refused(f"--run_dir={run} --steps=400").partition("settings.json")[2]
        assert snapshot(run) == before
    (run / "settings.json").write_text(json.dumps(saved | {"steps": 240}))
    assert "Finished at step 240" in cli.ok(f"--run_dir={run}").out


def cut_short(path):
    os.truncate(path, 9)


def make_a_folder(path):
    path.unlink()
    path.mkdir()


@pytest.mark.slow
@pytest.mark.parametrize("damage", [cut_short, make_a_folder])
@pytest.mark.parametrize("name", ["settings.json", "graphVars/play/model-8.index"])
def test_a_bad_run_is_named_and_skipped(cli, name, damage):
    good, bad = (cli.train(CARTPOLE, f"--steps=8 --run_name={n}") for n in ("good", "bad"))
    damage(bad / name)
    if damage is cut_short and name != "settings.json":
        cut_short(good / "graphVars/play/index.json")  # The files beside it still serve.
    result = cli.ok("--mode=evaluate --episodes=1")
    assert str(good) in result.out and str(bad) in result.err
    assert "Wrote a report" in cli.ok("--mode=report").out


def test_a_run_that_may_not_be_read_is_named_and_skipped(cli, monkeypatch):
    good, bad = (cli.train(CARTPOLE, f"--steps=8 --run_name={n}") for n in ("good", "bad"))
    read_bytes = Path.read_bytes

    def forbidding(path):  # Permissions do not hold for root, who may be running the tests.
        if path.is_relative_to(bad):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", forbidding)
    result = cli.ok("--mode=evaluate --episodes=1")
    assert str(good) in result.out and str(bad) in result.err
    assert "bad: left out" in cli.ok("--mode=report").err


HOLD_WITHOUT_FLOCK = """
import errno, fcntl, pathlib, sys
from utils.run_folder import lock, layout
def no_flock(*_): raise OSError(errno.ENOSYS, "no flock")
fcntl.flock, lock._LEASE_SECONDS = no_flock, 1.5
with lock.locked(layout.RunFolder(pathlib.Path(sys.argv[1]))):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.slow
def test_without_flock_a_live_trainer_holds_the_run_and_a_killed_one_does_not(
    tmp_path, monkeypatch
):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "no flock")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 1.5)
    command, pipe = [sys.executable, "-c", HOLD_WITHOUT_FLOCK, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout.readline()
        with pytest.raises(lock.RunIsLocked), lock.locked(RunFolder(tmp_path)):
            pass
        holder.kill()
    assert (tmp_path / ".lease").exists()
    with lock.locked(RunFolder(tmp_path)):
        pass
    assert not (tmp_path / ".lease").exists()


def test_a_reader_that_blocks_the_status_file_as_on_windows_does_not_end_training(cli, monkeypatch):
    replace = Path.replace

    def in_use(path, target):
        if target.name == "status.json":
            raise PermissionError(errno.EACCES, "in use")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", in_use)
    monkeypatch.setattr(files, "_RETRY_SECONDS", (0,))
    assert "Finished" in cli.ok(CARTPOLE, "--steps=80").out
    assert not list(cli.data_dir.rglob("*.partial"))


def test_a_resume_removes_dead_writers_partial_files_and_spares_a_live_ones(cli):
    run = cli.train(CARTPOLE, "--steps=8")
    live = files.partial_path(run / "gymRecordings/playingVids")
    dead = live.name.replace(f"-{os.getpid()}-", "-99999999-")
    for path in (live, run / dead, run / "records" / dead, live.with_name(".mine.partial")):
        path.touch()
    cli.ok(CARTPOLE, "--steps=16")
    assert set(run.rglob("*.partial")) == {live, live.with_name(".mine.partial")}


@pytest.mark.parametrize("mode", ["evaluate", "play"])
def test_a_read_only_run_is_refused_before_the_games(cli, monkeypatch, mode):
    cli.train(CARTPOLE, "--steps=8")

    def read_only(path):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "touch", read_only)
    result = cli(f"--mode={mode}")
    assert (result.status, result.out) == (2, "") and "--out" in result.err


def test_a_path_that_is_not_utf_8_works_in_every_mode(cli, tmp_path):
    home = tmp_path / os.fsdecode(b"caf\xe9")
    where = [f"--data_dir={home}"]
    cli.ok(CARTPOLE, "--steps=80 --video_freq=1", where, [f"--run_name={home.name}"])
    for mode in ("play", "evaluate", "export", "report"):
        cli.ok(f"--mode={mode} --episodes=1", where)
    (run,) = home.glob("*/*/*/settings.json")
    cli.ok(CARTPOLE, "--steps=8", [f"--init_from={run.parent}"])
    assert len(list(home.rglob("playingVids/*.mp4"))) == 1
