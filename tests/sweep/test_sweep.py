"""Sweeps on real Ray, all of it on loopback."""

import contextlib
import ipaddress
import os
import signal
import time

import psutil
import pytest

from tests.helpers import (
    CARTPOLE,
    ROOT,
    alive,
    assert_same_run,
    finish,
    kill_all,
    read_json,
    start,
    wait_for_step,
)

pytestmark = pytest.mark.slow

SHORT = f"{CARTPOLE} --eval_episodes=2 --checkpoint_steps=400 --run_name=t"
RUNS = "CartPole-v1/withRandomReplayDQN"


def wait_for_trial_under(parent, driver):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and driver.poll() is None:
        for process in parent.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if "trial.main()" in " ".join(process.cmdline()):
                    return process
        time.sleep(0.1)
    pytest.fail("no trial started")


@pytest.fixture(autouse=True)
def own_ray_token(tmp_path, monkeypatch):
    """Ray keeps its access token in the home folder."""
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture
def sweep(tmp_path):
    started = []

    def begin(*flags, **options):
        typed = "--mode=sweep", [f"--data_dir={tmp_path / 'sweep'}"], *flags
        started.append(start(*typed, start_new_session=True, **options))
        return started[-1]

    yield begin
    for process in started:
        if process.poll() is None:
            kill_all([*psutil.Process(process.pid).children(recursive=True), process])


def test_a_lost_node_changes_no_bit_of_the_result(cli, tmp_path, sweep, two_nodes):
    address, raylet = two_nodes
    flags = f"{SHORT} --steps=8k"
    # From a folder with no checkout, which the trials then start in too.
    driver = sweep(flags, "--sweep=seed=0,1", address, cwd=tmp_path)
    command = " ".join(wait_for_trial_under(raylet, driver).cmdline()[1:])
    assert str(ROOT) not in command
    seed = int('"seed": 1' in command)
    run = tmp_path / "sweep" / RUNS / f"t-seed={seed}"
    wait_for_step(driver, run, 800)
    kill_all([raylet, *raylet.children(recursive=True)])
    assert read_json(run / "status.json")["step"] < 8000

    result = finish(driver)
    assert result.status == 0, result
    assert "node was lost" in result.out
    assert read_json(run / "status.json")["timing"]["steps"] <= 8000 - 800
    assert_same_run(run, cli.train(flags, f"--seed={seed}"))
    assert "a report on 2 runs" in result.out


def test_a_node_that_cannot_see_the_data_is_found_first(tmp_path, sweep, two_nodes):
    # This path means another folder to the second node, as a missing mount would.
    flags = SHORT, "--sweep=seed=0 --data_dir=/proc/self/cwd/data", two_nodes[0]
    result = finish(sweep(*flags, cwd=tmp_path))
    assert result.status == 2
    assert "cannot see /proc/self/cwd/data" in result.err
    result = finish(sweep(*flags, "--threads=2", cwd=tmp_path))
    assert "seed=0: no node has 2 CPUs" in result.err
    assert not list((tmp_path / "data").iterdir())


def test_a_joined_node_gets_the_trackers_variables_and_its_warnings_are_shown(
    tmp_path, sweep, two_nodes
):
    variables = dict(MLFLOW_TRACKING_URI=f"sqlite:///{tmp_path}/my.db", MLFLOW_EXPERIMENT_ID="77")
    flags = SHORT, "--steps=200 --track=mlflow --sweep=seed=0,1", two_nodes[0]
    result = finish(sweep(*flags, cwd=tmp_path, env=os.environ | variables))
    assert result.status == 0, result
    (line,) = [line for line in result.err.splitlines() if "77" in line]
    assert line.startswith("warning: seed=0 and 1 other trial: mlflow failed to open the record")
    assert (tmp_path / "my.db").exists()


def test_a_failing_trial_is_reported_and_the_others_finish(tmp_path, sweep):
    flags = SHORT, "--steps=200 --retries=1 --sweep=env=tests.toy_envs:Crashing-v0,CartPole-v1"
    result = finish(sweep(*flags))
    assert result.status == 1
    assert "Crashing-v0 failed on attempt 2: its process ended with status 7" in result.err
    assert len(read_json(tmp_path / "sweep" / RUNS / "t/evaluation.json")["scores"]) == 2
    assert (tmp_path / "sweep/report/index.html").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_saves_and_leaves_no_process(tmp_path, sweep, number):
    run = tmp_path / "sweep" / RUNS / "t-seed=0"
    driver = sweep(SHORT, "--steps=1e9 --checkpoint_steps=0 --sweep=seed=0")
    wait_for_step(driver, run, 200, key="step")

    family = psutil.Process(driver.pid).children(recursive=True)
    assert not [p for p in family if "dashboard.py" in " ".join(p.cmdline())]
    hosts = {c.laddr.ip.removeprefix("::ffff:") for p in family for c in p.net_connections("tcp")}
    assert hosts and all(ipaddress.ip_address(host).is_loopback for host in hosts)

    os.killpg(driver.pid, number)
    result = finish(driver)
    assert result.status == 128 + number, result
    assert not alive(family)
    status = read_json(run / "status.json")
    assert status["state"] == "paused"
    assert status["saved_step"] == status["step"] >= 200
    assert "Paused" in result.out
    assert [path.name for path in (tmp_path / "sweep").iterdir()] == ["CartPole-v1"]
