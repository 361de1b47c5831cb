import os
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from agent.networks.forward import Forward
from tests.helpers import (
    CARTPOLE,
    PONG,
    assert_same_run,
    finish,
    read_csv,
    read_json,
    start,
    video_frames,
)
from utils.media import overlay


def test_play_records_true_crisp_real_time_videos_and_never_overwrites(cli):
    run = cli.train(PONG, "--steps=60")
    result = cli.ok("--mode=play --episodes=2")
    assert f"Playing {run} at step 60" in result.out and "Mean score" in result.out
    videos = sorted((run / "gymRecordings/playingVids").iterdir())
    rows = read_csv(run / "play.csv")
    assert len(videos) == len(rows) == 2 and list((run / "summaries/play").iterdir())
    with av.open(str(videos[0])) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, stream.average_rate) == ("h264", "yuv420p", 15)
    frames = video_frames(videos[0])
    assert len(frames) == int(rows[0]["length"]) + 1 and frames[0].shape == (840, 640, 3)
    # Pong's court is brown, and its wall ends sharply at row 34.
    np.testing.assert_allclose(frames[-1][4 * 34 + 1, 100], [144, 72, 17], atol=8)
    np.testing.assert_allclose(frames[-1][4 * 34 - 2, 100], [236, 236, 236], atol=8)

    cli.ok("--mode=play --episodes=1")
    assert len(list((run / "gymRecordings/playingVids").iterdir())) == 3
    cli.ok("--mode=evaluate --episodes=2")
    evaluation = read_json(run / "evaluation.json")
    assert evaluation["lengths"] == [int(row["length"]) for row in rows]


def test_a_video_runs_in_real_time_under_another_frame_skip(cli):
    run = cli.train(PONG, "--frame_skip=2 --steps=2")
    cli.ok("--mode=play --episodes=1 --eval_env=PongNoFrameskip-v4 --eval_max_frames=60")
    with av.open(str(next(run.glob("gymRecordings/playingVids/on-*/*.mp4")))) as container:
        assert container.streams.video[0].average_rate == 60 / 4


def test_a_policy_that_never_fires_is_cut_off_with_a_score_and_a_video(cli, monkeypatch):
    run = cli.train(PONG, "--env=BreakoutNoFrameskip-v4 --steps=20")
    monkeypatch.setattr(Forward, "fetch", lambda *_: [np.eye(4)[:1]])
    result = cli.ok("--mode=play --episodes=1 --eval_epsilon=0 --eval_noop_max=0")
    assert "score 0 in 63 steps, cut off" in result.out
    assert read_csv(run / "play.csv")[0]["truncated"] == "1"
    assert len(list(run.glob("gymRecordings/playingVids/*.mp4"))) == 1


def test_flags_select_among_runs_and_the_latest_wins(cli):
    pong = cli.train(PONG, "--env=PongNoFrameskip-v4 --steps=20")
    first = cli.train(CARTPOLE, "--steps=16 --double --seed=1")
    second = cli.train(CARTPOLE, "--steps=16")
    os.utime(first / "status.json")  # Copying changes file times; the recorded time counts.

    def chosen(flags):
        return cli.ok("--mode=evaluate --episodes=1", flags).out.split()[1]

    assert chosen("") == chosen("--nodouble --env=cartpole") == str(second)
    assert chosen("--double") == chosen("--seed=1") == str(first)
    assert chosen("--env=pong") == str(pong)
    line = cli.refused("--mode=play --env=ALE/Pong-v5")
    assert all(str(run) in line for run in (pong, first, second))
    assert "--seed=1" in cli.refused(f"--mode=play --run_dir={first} --seed=2")


def test_play_without_a_checkpoint_is_an_error(cli):
    run = cli.train(CARTPOLE, "--steps=16")
    shutil.rmtree(run / "graphVars/play")
    assert "no checkpoint" in cli.refused("--mode=play")


def test_overlays_and_a_gif(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    cli.ok(PONG, "--steps=60 --head=c51")
    flags = f"--mode=play --episodes=1 --eval_max_frames=60 --out={tmp_path}/out"
    result = cli.ok(flags, "--overlay --saliency --gif --render")
    assert "no display" in result.err
    gif, mp4 = sorted((tmp_path / "out").iterdir())
    frame = video_frames(mp4)[-1].astype(int)
    assert frame.shape == (840, 640 + overlay.WIDTH, 3)
    assert (abs(frame[:, 640:] - overlay.CHOSEN).max(axis=2) < 20).sum() > 1000
    assert (frame[140:770, :640, 2] > frame[140:770, :640, 0] + 50).any(), "a cyan tint"
    with Image.open(gif) as image:
        assert image.n_frames > 5 and image.size == (560, 420)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
@pytest.mark.parametrize("mode", ["play", "train"])
def test_render_draws_the_game_in_a_window_and_changes_nothing(cli, tmp_path, display, mode):
    run = cli.train(PONG, "--steps=300")
    watched = tmp_path / "watched"
    flags = {"play": f"--run_dir={run} --episodes=1", "train": f"--run_dir={watched} --steps=300"}
    process, seen = start(PONG, f"--mode={mode} --render", flags[mode], env=display), False
    while not seen and process.poll() is None:
        seen = bytes([17, 72, 144]) in (tmp_path / "Xvfb_screen0").read_bytes()
    result = finish(process)
    assert (result.status, result.err, seen) == (0, "", True), "the court's brown is on screen"
    if mode == "train":
        assert_same_run(run, watched)
