"""Learning from a dataset, alone and beside play."""

import shutil

import gymnasium as gym
import numpy as np
import pytest

import qarcade
from agent.memory.blocks import BlockReplay, BlockSettings
from agent.memory.replay import PrioritizedReplay, ReplaySettings
from agent.memory.store import FrameStore, is_recorded
from agent.networks import losses
from tests.datasets.helpers import DIAL, FORK, Fork, episodes_of, random_cartpole, write
from tests.helpers import CARTPOLE, PONG, assert_same_run, read_csv, read_json
from utils.system.tensorflow_loader import tf, v1


def poor_logs(env_id, choose):
    env, rng = gym.make(env_id), np.random.default_rng(0)
    write("logs-v0", env, episodes_of(env, lambda lamp: choose(lamp, rng), 60))


def test_cqls_penalty_is_its_value_on_paper():
    with tf.Graph().as_default(), v1.Session() as session:
        q = 2 * np.log([[1, 3, 4], [1, 1, 1e-30]], dtype=np.float32)
        found = session.run(losses.conservative(q, np.eye(3, dtype=np.float32)[:2], 2.0))
    assert found == pytest.approx([2 * np.log(8), 2 * np.log(2)])


@pytest.mark.parametrize("blocks", [0, 16])
def test_offline_beats_poor_logs_and_shuns_what_they_never_tried(cli, blocks):
    """The logs are right three times in ten, and say nothing of the action that costs."""
    poor_logs("Fork-v0", lambda lamp, rng: lamp if rng.random() < 0.3 else 1 - lamp)
    Fork.steps = 0
    run = cli.train(
        FORK,
        f"--dataset=logs --offline --steps=16k --discount=0.5 --q_lambda=0 --block_steps={blocks}",
    )
    assert Fork.steps == 0
    policy = qarcade.load_policy(run)
    assert [policy(0), policy(1)] == [0, 1]
    assert policy.q_values([0, 1]).max(axis=1) == pytest.approx(2, abs=0.5)


def test_behaviour_cloning_copies_the_logs_frequencies(cli):
    poor_logs("Fork-v0", lambda lamp, rng: lamp if rng.random() < 0.3 else 1 - lamp)
    policy = qarcade.load_policy(cli.train(FORK, "--dataset=logs --algorithm=bc --steps=16k"))
    wanted = np.array([[0.3, 0.7, 0], [0.7, 0.3, 0]])
    assert policy.probabilities([0, 1]) == pytest.approx(wanted, abs=0.06)
    with pytest.raises(qarcade.UsageError, match="no value"):
        policy.value(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "dials"),
    [
        ("--algorithm=bc --steps=30k", [5, 5]),
        ("--offline --imitation_weight=0.02 --steps=6k", [2, 8]),
        ("--offline --imitation_weight=100 --steps=6k", [5, 5]),
    ],
)
def test_sacs_weight_leads_from_the_best_action_to_the_logs_mean(cli, flags, dials):
    poor_logs("Dial-v0", lambda lamp, rng: rng.uniform(0, 10, 1).astype(np.float32))
    run = cli.train(DIAL, "--dataset=logs --discount=0 --batch_size=64", flags)
    policy = qarcade.load_policy(run)
    assert [policy(0)[0], policy(1)[0]] == pytest.approx(dials, abs=0.9)


@pytest.mark.parametrize("kind", [PrioritizedReplay, BlockReplay])
def test_a_batch_has_its_share_of_the_dataset_once_there_is_play(kind):
    store, rng = (
        FrameStore(99, 1, 1, (1,), np.dtype("f"), dataset_rows=11),
        np.random.default_rng(0),
    )
    store.add_recorded(np.zeros(10), np.zeros(10), np.zeros(10), np.zeros((11, 1)))
    if kind is BlockReplay:
        replay = kind(store, BlockSettings(50, 1, 0, 2, 1, True, 0.5, dataset_share=0.25), rng)
        end_round, draw = replay.add_round, lambda: replay.sample(1000, np.zeros(0, int), 1)
    else:
        replay = kind(store, ReplaySettings(50, 1000, 1, 0.9, 0.5, 1, dataset_share=0.25), rng)
        end_round, draw = lambda _: replay.end_round(), lambda: replay.sample(1)
    assert replay.can_sample() and set(draw().rows.ravel()) == set(store.dataset_steps)
    store.begin(np.array([0]), np.zeros((1, 1)))
    for _ in range(5):
        end_round(store.extend(*np.zeros((3, 1)), np.zeros((1, 1))))
    batch = draw()
    assert is_recorded(batch.rows).mean() == pytest.approx(0.25, abs=0.04)
    replay.update_priorities(getattr(batch, "places", batch.rows), 1e6 * is_recorded(batch.rows))
    assert (draw().weights == pytest.approx(1)) and set(draw().rows.ravel()) >= {1, 2, 3, 4, 5}


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        f"{CARTPOLE} --per",
        f"{CARTPOLE} --block_steps=4 --double --offline",
        f"{CARTPOLE} --block_steps=4 --per --target_update_freq=32",
        f"{CARTPOLE} --algorithm=bc",
        f"{DIAL} --pretrain_steps=100 --batch_size=16",
    ],
)
def test_a_run_resumes_exactly_even_once_its_dataset_has_moved(cli, tmp_path, minari_home, flags):
    if "Dial" in flags:
        poor_logs("Dial-v0", lambda lamp, rng: rng.uniform(0, 10, 1).astype(np.float32))
    else:
        write("logs-v0", *random_cartpole())
    whole = cli.train(flags, "--dataset=logs --steps=400 --run_name=whole")
    parts = cli.train(flags, "--dataset=logs --steps=56 --run_name=parts")
    cli.train(flags, "--dataset=logs --steps=200 --run_name=parts")
    shutil.move(minari_home / "logs-v0", tmp_path / "moved")
    cli.train(f"--run_dir={parts} --dataset={tmp_path / 'moved'} --steps=400")
    assert_same_run(whole, parts)


@pytest.mark.slow
def test_an_offline_run_goes_online_as_if_that_had_been_planned(cli):
    write("logs-v0", *random_cartpole())
    planned = cli.train(
        CARTPOLE, "--dataset=logs --pretrain_steps=160 --imitation_weight=1 --steps=480"
    )
    run = cli.train(CARTPOLE, "--dataset=logs --offline --imitation_weight=1 --steps=160")
    cli.train(f"--run_dir={run} --nooffline --steps=320")
    cli.train(f"--run_dir={run} --nooffline --steps=480")
    assert_same_run(planned, run)
    assert min(int(game["step"]) for game in read_csv(run / "log.csv")) > 160
    assert "the first 160 steps, which are not played" in (run / "methods.txt").read_text()
    assert "--offline=true (the run has false)" in cli.refused(f"--run_dir={run} --offline")


def test_a_run_refuses_a_dataset_that_has_changed_until_it_is_restarted(cli):
    qarcade.record("logs", lambda lamp: lamp, env="Fork-v0", episodes=1)
    run = cli.train(FORK, "--dataset=logs --offline --steps=32")
    qarcade.record("logs", lambda lamp: lamp, env="Fork-v0", episodes=1)
    assert "are not those that" in cli.refused(FORK, "--dataset=logs --offline --steps=64")
    cli.ok("--mode=evaluate --episodes=1")
    assert cli.train(f"--run_dir={run} --restart") == run
    assert read_json(run / "settings.json")["offline"]
    assert "offline" in cli.ok("--mode=list").out
    cli.ok("--mode=report")


@pytest.mark.slow
def test_atari_learns_from_its_own_recording_on_two_threads_as_on_one(cli):
    cli.train(PONG, "--steps=4")
    cli.ok("--mode=record --dataset=pong --episodes=1")
    flags = (
        "--dataset=pong --layers=4@4x4/4,4@4x4/4,16 --pooled_filters=4 --bins=9 --num_envs=2 "
        "--batch_size=8 --train_freq=4 --block_steps=4 --target_update_freq=16 --double "
        "--pretrain_steps=40 --steps=100 --video_freq=0 --noonednn --env_workers=0"
    )
    assert_same_run(*(cli.train(flags, f"--threads={n} --run_name={n}") for n in (1, 2)))


@pytest.mark.parametrize(
    "flags", ["--offline", "--pretrain_steps=5", "--algorithm=bc", "--env=none"]
)
def test_what_needs_a_dataset_says_so(cli, flags):
    assert "--dataset" in cli.refused("--env=CartPole-v1", flags)
