"""What one training command leaves behind."""

import os
import pty

import numpy as np
import pytest
import tensorflow as tf
from gymnasium.envs.classic_control import CartPoleEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agent.training.loop import Loop
from tests.helpers import (
    CARTPOLE,
    CATCH,
    PONG,
    QUIET,
    all_variables,
    assert_same_run,
    finish,
    play_variables,
    read_csv,
    read_json,
    start,
    video_frames,
)
from utils.media import video


def events(run):
    everything = dict.fromkeys(("scalars", "histograms", "images", "tensors"), 0)
    return EventAccumulator(str(run / "summaries/train"), everything).Reload()


def test_the_layout_logs_and_summaries_of_a_pong_run(cli):
    result = cli.ok(
        PONG, "--double --dueling --run_name=a --steps=300 --video_freq=2 --log_freq=100"
    )
    run = cli.data_dir / "ALE_Pong-v5/withRandomReplayDoDlDQN/a"
    assert "ALE/Pong-v5 (pong), frame skip 4, sticky actions 0.25" in result.out
    assert f"--mode=play --run_dir={run}" in result.out and "tensorboard --logdir" in result.out
    assert "300/300" in result.out and "Seconds: env" in result.out and not result.err
    assert read_json(run / "status.json").items() >= {"state": "finished", "step": 300}.items()
    assert read_json(run / "settings.json").items() >= {"format_version": 2, "double": True}.items()

    latest = tf.train.latest_checkpoint(run / "graphVars/play")
    assert latest.endswith("model-300")
    assert {name.split("/")[0] for name, _ in tf.train.list_variables(latest)} == {
        "online",
        "mean_state",
    }
    assert {"target/output/bias", "online/output/bias/Adam"} <= all_variables(run).keys()

    rows, summaries = read_csv(run / "log.csv"), events(run)
    assert [int(row["episode"]) for row in rows] == [1, 2, 3, 4]
    for tag in ("length", "duration", "epsilon", "total_loss", "average_loss", "updates"):
        points = summaries.Scalars(f"episode/{tag}")
        assert [point.step for point in points] == [int(row["step"]) for row in rows]
        assert [point.value for point in points] == pytest.approx([float(row[tag]) for row in rows])
    average = summaries.Scalars("episode/average_reward")[-1].value
    assert average == pytest.approx(np.mean([float(row["score"]) for row in rows]))
    assert summaries.Scalars("system/memory_mb")[0].value > 100
    assert [point.step for point in summaries.Scalars("learning/loss")] == [100, 200, 300]
    first_video = min((run / "gymRecordings/trainingVids").iterdir())
    first_env_game = next(row for row in rows if int(row["step"]) % 2)
    assert len(video_frames(first_video)) == int(first_env_game["length"])


def test_large_scores_and_simultaneous_games_are_logged_exactly(cli):
    run = cli.train("--env=tests.toy_envs:Jackpot-v0 --num_envs=4 --episodes=8", QUIET)
    points = events(run).Scalars("episode/reward")
    assert [(point.step, point.value) for point in points] == [(i, 70001) for i in range(1, 9)]
    assert {row["score"] for row in read_csv(run / "log.csv")} == {"70001"}


@pytest.mark.slow
def test_a_time_limit_bootstraps_from_the_true_last_frame(cli):
    import qarcade

    run = cli.train(
        "--env=tests.toy_envs:Counter-v0 --layers=1:linear --layer_norm=none --discount=0.5",
        "--steps=6000 --learning_starts=50 --learning_rate=0.05 --target_update_freq=64", QUIET,
    )  # fmt: skip
    # Endless rewards of 1 are worth 2. A terminal at the limit would pull the last state to 1.
    q = qarcade.load_policy(run).q_values(np.array([[0], [3]]))
    np.testing.assert_allclose(q, 2, atol=0.05)


@pytest.mark.slow
def test_a_large_reward_is_learned_compressed_and_logged_in_full(cli):
    import qarcade

    run = cli.train(
        "--env=tests.toy_envs:Counter-v0 --layers=1:linear --layer_norm=none --discount=0.5",
        '--env_kwargs={"reward":4} --noscale_rewards --reward_power=0.5',
        "--steps=6000 --learning_starts=50 --learning_rate=0.05 --target_update_freq=64", QUIET,
    )  # fmt: skip
    # Each reward counts as its root, 2, and endless ones as twice that.
    q = qarcade.load_policy(run).q_values(np.array([[0], [3]]))
    np.testing.assert_allclose(q, 4, atol=0.1)
    assert {row["score"] for row in read_csv(run / "log.csv")} == {"16"}


def test_the_graph_is_finalized_before_the_first_round(cli, monkeypatch):
    finalized, run_round = [], Loop.run_round

    def spy(*arguments):
        finalized.append(tf.compat.v1.get_default_graph().finalized)
        return run_round(*arguments)

    monkeypatch.setattr(Loop, "run_round", spy)
    cli.ok(CARTPOLE, "--steps=160")
    assert finalized == [True] * 20


@pytest.mark.slow
def test_watching_and_saving_never_change_the_result(cli):
    flags = PONG, "--steps=200 --per --noisy --double --dueling --ema_decay=0.9 --augment_shift=2"
    plain = cli.train(*flags, "--run_name=plain --log_freq=0")
    watched = cli.train(
        *flags, "--run_name=watched --eval_freq=80 --eval_episodes=2 --video_freq=1 --trace_freq=7",
        "--diagnostics_freq=50 --checkpoint_steps=60 --save_model_freq=1 --log_freq=10",
        "--compress_replay --env_workers=2",
    )  # fmt: skip
    assert_same_run(plain, watched)
    with pytest.raises(AssertionError):
        assert_same_run(plain, cli.train(*flags, "--seed=1"))


def test_diagnostics_and_traces(cli):
    run = cli.train(CATCH, "--steps=480 --diagnostics_freq=160 --trace_freq=20 --dueling")
    summaries = events(run)
    tags = summaries.Tags()
    for name in ("max_q", "td_error", "gradient_norm", "dead_units"):
        assert [point.step for point in summaries.Scalars(f"diagnostics/{name}")] == [320, 480]
    expected = {"q_values/2", "activations/conv1", "weights/output/kernel", "gradients/conv1/bias"}
    assert expected <= set(tags["histograms"])
    image = summaries.Images(tags["images"][0])[0]
    assert (image.height, image.width) == (5, 10)
    assert b"--dueling=true" in summaries.Tensors("settings")[0].tensor_proto.string_val[0]
    blocks = {node.name.split("/")[0] for node in summaries.Graph().node}
    assert {"online", "target", "td_target", "loss", "train", "update_target"} <= blocks
    assert len(blocks) < 40 < len(summaries.Graph().node) / 10

    assert tags["run_metadata"] == ["update-000000020"]
    timeline = read_json(run / "traces/update-000000020-timeline.json")["traceEvents"]
    assert {"X", "C"} <= {event["ph"] for event in timeline}, "ops, and memory counters"
    assert "Conv2DBackpropFilter" in (run / "traces/update-000000020-ops.txt").read_text()


def test_divergence_stops_the_run_and_no_checkpoint_holds_a_nan(cli):
    flags = (
        "--steps=2000 --learning_rate=1e12 --layers=16,16,16 --layer_norm=none --max_grad_norm=0"
    )
    result = cli(CARTPOLE, flags, "--checkpoint_steps=8 --diagnostics_freq=8 --run_name=a")
    assert result.status == 1 and "training diverged" in result.err
    assert len(result.err.splitlines()) == 1
    (run,) = cli.data_dir.glob("*/*/a")
    assert read_json(run / "status.json")["state"] == "failed"
    assert all(np.isfinite(x).all() for x in all_variables(run).values())


def test_a_failing_encoder_does_not_stop_training_but_fails_play(cli, monkeypatch):
    def broken(*_, **__):
        raise ValueError("no such codec")

    monkeypatch.setattr(video.av, "open", broken)
    result = cli.ok(CARTPOLE, "--steps=400 --video_freq=1")
    assert result.err.count("training goes on without videos") == 1
    result = cli("--mode=play")
    assert result.status == 1 and "cannot write a video" in result.err


@pytest.mark.parametrize("picture", [None, np.zeros(3)], ids=["none", "not a picture"])
def test_an_env_that_cannot_draw_still_trains(cli, monkeypatch, picture):
    monkeypatch.setattr(CartPoleEnv, "render", lambda self: picture)
    assert "Finished" in cli.ok(CARTPOLE, "--steps=80 --video_freq=1").out
    result = cli("--mode=play --episodes=1")
    assert "no video" in result.out if picture is None else "not an RGB picture" in result.err


def test_play_weights_are_the_moving_average_when_there_is_one(cli):
    flags = CARTPOLE, "--ema_decay=0.5 --learning_rate=0.05 --run_name=a"
    before = all_variables(cli.train(*flags, "--steps=200"))
    run = cli.train(*flags, "--steps=208")  # One more update.
    after, name = all_variables(run), "output/kernel"
    expected = (before[f"average/{name}"] + after[f"online/{name}"]) / 2
    np.testing.assert_allclose(play_variables(run)[f"online/{name}"], expected, atol=1e-6)
    assert not np.allclose(expected, after[f"online/{name}"], atol=1e-4)


def test_a_dead_env_worker_is_a_clear_error(cli):
    result = cli("--env=tests.toy_envs:Crashing-v0 --env_workers=1", QUIET)
    assert result.status == 1 and "env worker 0 died with status 7" in result.err


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_no_start_up_noise(tmp_path):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_")} | {
        "TERM": "xterm"
    }
    flags = CARTPOLE, f"--steps=400 --data_dir={tmp_path} --onednn"
    result = finish(start(*flags, stdout=theirs, env=environment))
    screen = os.read(ours, 2**16).decode()
    assert (result.status, result.err) == (0, "")
    assert "━━━" in screen and "400/400" in screen and "steps/s" in screen
