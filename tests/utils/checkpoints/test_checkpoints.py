"""Damage, full disks, pruning, and chains of jobs."""

import errno
import os
import resource
import shutil

import numpy as np
import pytest

from tests.helpers import CARTPOLE, assert_same_run, finish, read_csv, read_json, snapshot, start
from utils.checkpoints import packing, play_checkpoints
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.train_checkpoints import Checkpoint, TrainCheckpoints

RUN = f"{CARTPOLE} --per --checkpoint_steps=200 --run_name=a"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def checkpoints(run):
    return sorted(run.glob("graphVars/train/*-step-*"))


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["", "--reset_replay"])
def test_a_damaged_replay_tail_falls_back_to_the_checkpoint_before(cli, flag):
    straight = cli.train(RUN, "--steps=600 --run_name=straight")
    run = cli.train(RUN, "--steps=400")
    (tail,) = read_json(checkpoints(run)[-1] / "manifest.json")["chunks"]
    os.truncate(next(run.glob(f"graphVars/train/replay/{tail}-*")), 20)
    assert "falling back to step 200" in cli.ok(RUN, "--steps=600", flag).err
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
    assert "Episode 1" in cli.ok("--mode=play --episodes=1").out, "play needs no replay"
    (run / "settings.json").unlink()
    assert "no settings.json" in refusal()


@pytest.mark.slow
@pytest.mark.parametrize("damage", [flip_a_bit, os.remove])
def test_a_damaged_replay_names_reset_replay_which_keeps_the_rest(cli, damage):
    run = cli.train(RUN, "--steps=400")
    for chunk in run.glob("graphVars/train/replay/*"):
        damage(chunk)
    before, games = snapshot(run), read_csv(run / "log.csv")
    assert "--reset_replay" in cli.refused(RUN, "--steps=600") and snapshot(run) == before

    def updates():
        learner = TrainCheckpoints(run / "graphVars/train").load().state["loop"]["learner"]
        return learner["algorithm"]["updater"]

    at_400 = updates()
    cli.ok(RUN, "--steps=496 --reset_replay")
    assert updates() == at_400, "it waits for --learning_starts again"
    assert "is not damaged" in cli.ok(RUN, "--steps=600 --reset_replay").out
    assert updates()["updates"] == at_400["updates"] + 12
    assert read_csv(run / "log.csv")[: len(games)] == games


@pytest.mark.slow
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


@pytest.mark.slow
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
    value |= {"empty": [np.str_(""), np.bytes_(b""), np.zeros((0, 2))], "last": np.int8(3)}
    assert repr(packing.unpack(packing.pack(value))) == repr(value)
    with pytest.raises(ValueError, match="OBJECT"):
        packing.unpack(packing.pack(np.array([print])))


def test_a_long_list_of_numpy_scalars_is_packed():
    """If each item's offset were summed afresh, this would take many minutes."""
    value = list(np.arange(100_000))
    assert packing.unpack(packing.pack(value)) == value
