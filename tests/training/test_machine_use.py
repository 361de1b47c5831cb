"""Threads and worker processes."""

import psutil
import pytest

from agent.runs.new_settings import new_settings
from agent.training import build, footprint
from tests.helpers import CARTPOLE, PONG, assert_same_run, start, wait_for_step


def test_the_nature_networks_arithmetic():
    size = footprint.network_size(*new_settings({"preset": "nature"}))
    assert size.weights == 8192 + 32_768 + 36_864 + 1_605_632
    assert size.multiply_adds == 400 * 8192 + 81 * 32_768 + 49 * 36_864 + 1_605_632


@pytest.mark.parametrize(
    ("preset", "threads", "per_op"),
    [
        ("tiny", 1, 1),
        ("tiny", 2, 1),
        ("tiny", 8, 4),
        ("nature", 2, 2),
        ("fast", 2, 1),
        ("fast", 8, 4),
    ],
)
def test_only_a_large_networks_ops_take_every_thread(monkeypatch, preset, threads, per_op):
    monkeypatch.setattr("agent.networks.session.v1.Session", lambda graph, config: config)
    flags = {"env": "ALE/Pong-v5", "preset": preset, "threads": threads}
    config = build.make_training_session(*new_settings(flags))
    assert config.intra_op_parallelism_threads == per_op


def test_a_small_network_learns_the_same_on_one_core_as_on_two(cli):
    flags = PONG, "--steps=120 --double --dueling"
    assert_same_run(*(cli.train(*flags, f"--threads={n} --run_name={n}") for n in (1, 2)))


@pytest.mark.slow
def test_workers_do_not_outlive_a_killed_trainer(tmp_path):
    with start(CARTPOLE, f"--run_dir={tmp_path} --steps=1M --env_workers=2") as trainer:
        try:
            wait_for_step(trainer, tmp_path, 1, key="step")
            children = psutil.Process(trainer.pid).children(recursive=True)
        finally:
            trainer.kill()
    assert len(children) >= 2
    _, left = psutil.wait_procs(children, timeout=20)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)


def test_the_memory_estimate_counts_each_of_iqns_samples():
    def estimate(samples):
        flags = dict(preset="nature", head="iqn", batch_size=1000, iqn_samples=samples)
        return footprint.memory_bytes(*new_settings(flags))

    # Each sample has its own 3,136 features of 4 bytes, before and after they are scaled.
    assert estimate(108) - estimate(8) > 100 * 1000 * 3136 * 4 * 2
