"""Somebody else's run touches nothing outside its folder. The user's own links keep working."""

import shutil

import pytest

from tests.helpers import CARTPOLE, assert_same_run, snapshot


def link_out(run, relative, outside):
    """Moves part of a run out of it, and leaves a link."""
    (place,) = run.glob(relative)
    moved = shutil.move(place, outside / place.name)
    place.symlink_to(moved)
    return moved


@pytest.mark.slow
@pytest.mark.parametrize(
    "relative",
    ["graphVars/train/replay", "summaries/train/events*", "log.csv", "records", "gymRecordings"],
)
def test_a_link_in_a_downloaded_run_is_refused_in_every_mode(cli, tmp_path, relative):
    own, outside = cli.train(CARTPOLE, "--steps=200"), tmp_path / "outside"
    run = shutil.copytree(own, tmp_path / "in" / own.relative_to(cli.data_dir))
    shutil.rmtree(cli.data_dir)
    outside.mkdir()
    link_out(run, relative, outside)
    before = snapshot(outside)
    for mode in ("train", "play", "evaluate", "export", "train --restart"):
        assert "leads out of the run" in cli.refused(f"--mode={mode} --run_dir={run} --steps=400")
    assert "leads out" in cli.refused(CARTPOLE, f"--in_dir={tmp_path}/in --steps=400")
    assert "leads out" in cli.refused(CARTPOLE, f"--init_from={run}")
    for mode in ("list", "report"):
        assert "leads out" in cli(f"--mode={mode} --data_dir={tmp_path}/in").err
    assert snapshot(outside) == before and not cli.data_dir.exists()

    assert str(outside) in cli.ok(f"--mode=trust --run_dir={run}").out
    assert "Resuming at step 200" in cli.ok(f"--run_dir={run} --steps=400").out


@pytest.mark.slow
def test_an_own_replay_on_another_disk_works_and_only_its_own_files_are_pruned(cli, tmp_path):
    (tmp_path / "disk").mkdir()
    cli.data_dir.symlink_to(tmp_path / "disk")
    flags = CARTPOLE, "--checkpoint_steps=80"
    straight = cli.train(*flags, "--steps=800 --run_name=straight")
    run = cli.train(*flags, "--steps=200")
    replay = link_out(run, "graphVars/train/replay", tmp_path)
    others = {replay / name for name in ("mine.zst", "0-9-0123456789ab.zst", "notes.partial")}
    for path in others:
        path.touch()
    cli.ok(*flags, "--steps=600")
    assert others <= set(replay.iterdir()) and len(list(replay.iterdir())) == len(others) + 2

    copy = cli.train(*flags, f"--steps=800 --in_dir={cli.data_dir} --data_dir={tmp_path}/next")
    assert_same_run(straight, copy)
