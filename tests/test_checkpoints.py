"""Damage, full disks, pruning, and chains of jobs."""

import errno
import json
import os
import resource
import shutil

import numpy as np
import pytest

from tests.helpers import CARTPOLE, assert_same_run, finish, read_csv, read_json, snapshot, start
from utils import files, packing, play_checkpoints
from utils.play_checkpoints import PlayCheckpoints
from utils.train_checkpoints import Checkpoint, TrainCheckpoints

RUN = f"{CARTPOLE} --per --checkpoint_steps=200 --run_name=a"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def checkpoints(run):
    return sorted(run.glob("graphVars/train/*-step-*"))


def test_any_damage_to_the_newest_checkpoint_falls_back_to_the_one_before(cli, tmp_path):
    straight = cli.train(RUN, "--steps=600 --run_name=straight")
    run = cli.train(RUN, "--steps=400")
    for path in checkpoints(run)[-1].iterdir():
        for damage in (flip_a_bit, os.remove, lambda path: os.truncate(path, 3)):
            original = path.read_bytes()
            damage(path)
            assert TrainCheckpoints(run / "graphVars/train").load().step == 200
            path.write_bytes(original)
    flip_a_bit(checkpoints(run)[-1] / "state.zst")
    assert "falling back to step 200" in cli.ok(RUN, "--steps=600").err
    assert_same_run(straight, run)


def test_a_run_that_cannot_be_resumed_is_left_untouched_and_never_restarted(cli):
    run = cli.train(RUN, "--steps=400")

    def refusal():
        before = snapshot(run)
        line = cli.refused(RUN, "--steps=600")
        assert snapshot(run) == before
        return line

    for checkpoint in checkpoints(run):
        flip_a_bit(checkpoint / "model.index")
    assert "every checkpoint is damaged" in refusal()
    shutil.rmtree(run / "graphVars/train")
    assert "are gone" in refusal()
    assert "Game 1" in cli.ok("--mode=play --episodes=1").out, "play needs no replay"
    (run / "settings.json").unlink()
    assert "no settings.json" in refusal()


@pytest.mark.parametrize("damage", [flip_a_bit, os.remove])
def test_a_damaged_replay_names_reset_replay_which_keeps_the_rest(cli, damage):
    run = cli.train(RUN, "--steps=400")
    for chunk in run.glob("graphVars/train/replay/*"):
        damage(chunk)
    before, games = snapshot(run), read_csv(run / "log.csv")
    assert "--reset_replay" in cli.refused(RUN, "--steps=600") and snapshot(run) == before

    def updates():
        return TrainCheckpoints(run / "graphVars/train").load().state["loop"]["learner"]["updater"]

    at_400 = updates()
    cli.ok(RUN, "--steps=496 --reset_replay")
    assert updates() == at_400, "it waits for --learning_starts again"
    assert "is whole" in cli.ok(RUN, "--steps=600 --reset_replay").out
    assert updates()["updates"] == at_400["updates"] + 12
    assert read_csv(run / "log.csv")[: len(games)] == games


@pytest.mark.parametrize("writes_before_failing", range(0, 12, 2))
def test_a_full_disk_at_any_write_leaves_a_whole_checkpoint(
    cli, monkeypatch, writes_before_failing
):
    run = cli.train(RUN, "--steps=200")
    fsync, allowed, armed = os.fsync, iter(range(writes_before_failing)), []
    save = TrainCheckpoints.save

    def filling_up(descriptor):
        if armed and not os.path.isdir(f"/dev/fd/{descriptor}") and next(allowed, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling_up)
        patch.setattr(TrainCheckpoints, "save", lambda *args: armed.append(1) or save(*args))
        result = cli(RUN, "--steps=600")
    assert result.status == 1 and len(result.err.splitlines()) == 1
    assert "No space left on device; the same command continues" in result.err
    assert not list(run.rglob("*.partial"))
    assert not cli.ok(RUN, "--steps=600").err
    assert_same_run(run, cli.train(RUN, "--steps=600 --run_name=straight"))


def test_a_file_size_limit_under_the_summaries_is_one_clear_line(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    # Under the limit Python would cache cut-off bytecode, which breaks every later import.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    flags = CARTPOLE, f"--steps=200 --run_dir={tmp_path}"
    result = finish(start(*flags, preexec_fn=limit, env=environment))
    (line,) = result.err.splitlines()
    assert result.status == 1 and "cannot write to" in line and "summaries" in line


def test_chunks_are_written_once_and_deleted_only_when_no_kept_checkpoint_names_them(tmp_path):
    reads = []

    def save(store, step, names):
        chunks = {name: lambda name=name: reads.append(name) or name for name in names}
        store.save(Checkpoint(step, {".index": b"x"}, {}), chunks)
        return sorted(path.name[0] for path in (tmp_path / "replay").iterdir())

    store = TrainCheckpoints(tmp_path)
    assert save(store, 1, "ab") == ["a", "b"]
    assert save(store, 2, "bc") == ["a", "b", "c"]
    reopened = TrainCheckpoints(tmp_path)
    assert reopened.load().step == 2 and list(reopened.read_replay()) == ["b", "c"]
    assert save(reopened, 3, "cd") == ["b", "c", "d"]
    assert reads == ["a", "b", "c", "d"]


def test_play_weights_keep_the_last_ten_one_every_two_hours_and_the_best(tmp_path, monkeypatch):
    for step in range(1, 41):  # One save every 15 minutes, each by a new process.
        monkeypatch.setattr(play_checkpoints.time, "time", lambda step=step: 900.0 * step)
        PlayCheckpoints(tmp_path).save(step, {".index": bytes([step])}, best_step=3)
    kept = sorted(int(path.stem.split("-")[1]) for path in tmp_path.glob("*.index"))
    assert kept == [3, 9, 17, 25, *range(31, 41)]
    assert PlayCheckpoints(tmp_path).load("best") == (3, {".index": b"\3"})
    (tmp_path / "model-40.index").write_bytes(b"damaged")
    assert PlayCheckpoints(tmp_path).load("latest")[0] == 39
    (tmp_path / "index.json").write_text("{")
    assert PlayCheckpoints(tmp_path).load("17") == (17, {".index": b"\x11"})


def test_packing_keeps_types_and_cannot_carry_objects():
    value = {1: (np.float32(0.1), [None, 2**100, -0.1]), "a": np.eye(2, dtype=">i2"), (): {}}
    assert repr(packing.unpack(packing.pack(value))) == repr(value)
    with pytest.raises(ValueError, match="OBJECT"):
        packing.unpack(packing.pack(np.array([print])))


def test_a_run_folder_cannot_make_us_import_its_code(cli, monkeypatch):
    run = cli.train(CARTPOLE, "--steps=160")
    (run / "payload.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(run)
    for change in ({"env": "payload:X-v0"}, {"env": "this:X-v0"}, {"eval_env": "payload:X-v0"}):
        saved = read_json(run / "settings.json") | {"env": "CartPole-v1"}
        (run / "settings.json").write_text(json.dumps(saved | change))
        for mode in ("train", "play"):
            cli.refused(f"--mode={mode} --run_dir=.")
    assert not (run / "ran").exists()


def test_a_chain_of_jobs_needs_only_the_last_output(cli, tmp_path):
    straight = cli.train(RUN, "--steps=600")
    relative = straight.relative_to(cli.data_dir)

    def job(number, *flags):
        folders = f"--data_dir={tmp_path}/out{number} --log_dir={tmp_path}/out{number}"
        return cli.ok(RUN, "--floyd", folders, *flags)

    job(1, "--steps=200")
    for path in (tmp_path / "out1").rglob("*"):
        path.chmod(0o555)
    before = snapshot(tmp_path / "out1")
    job(2, f"--in_dir={tmp_path}/out1 --mode=play --episodes=1")
    assert list((tmp_path / "out2" / relative).glob("gymRecordings/playingVids/*.mp4"))
    job(2, f"--in_dir={tmp_path}/out1 --steps=304")
    assert "Resuming at step 304" in job(2, f"--in_dir={tmp_path}/out1 --steps=400").out
    assert snapshot(tmp_path / "out1") == before
    shutil.rmtree(tmp_path / "out1")

    job(3, f"--in_dir={tmp_path}/out2 --steps=600 --log_dir={tmp_path}/logs")
    assert_same_run(straight, tmp_path / "out3" / relative)
    assert len(list((tmp_path / "logs" / relative / "summaries/train").iterdir())) == 4
    assert not (tmp_path / "out3" / relative / "summaries").exists()
    assert "holds no run" in cli.refused(RUN, f"--in_dir={tmp_path}/out2 --run_name=other")


def test_an_interrupted_copy_is_no_run_and_is_made_again(cli, tmp_path, monkeypatch):
    run = cli.train(RUN, "--steps=200")
    flags = RUN, f"--in_dir={cli.data_dir} --data_dir={tmp_path}/out --steps=400"

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(files, "write_atomically", killed)
        assert cli(*flags).status == 130
    assert not list((tmp_path / "out").rglob("settings.json"))
    assert_same_run(cli.train(*flags), cli.train(f"--run_dir={run} --steps=400"))
