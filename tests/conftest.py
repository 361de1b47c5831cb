import os
import subprocess
import sys

import psutil
import pytest

from utils.system.tensorflow_loader import load_tensorflow

# Two test workers share two cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
load_tensorflow(onednn=False)


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    """The record of which runs are the user's own stays out of the real home folder."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def cli(capfd, tmp_path):
    """Runs the command line in this process, with --data_dir in the test's own folder."""
    from tests.helpers import Cli

    return Cli(capfd, tmp_path / "data")


@pytest.fixture
def two_nodes(tmp_path, monkeypatch):
    """The address, and the second node's raylet. That node works in a folder of its own."""
    from tests.helpers import ROOT, kill_all

    monkeypatch.setenv("HOME", str(tmp_path))  # Ray keeps its access token there.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    (tmp_path / "second").mkdir()
    code = f"import runpy, sys; sys.path.append({str(ROOT)!r}); runpy.run_module('tests.two_nodes')"
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with psutil.Popen([sys.executable, "-c", code, "second"], cwd=tmp_path, **pipes) as process:
        try:
            address, raylet = process.stdout.readline().split()
            yield f"--ray_address={address}", psutil.Process(int(raylet))
        finally:
            kill_all([*process.children(recursive=True), process])


@pytest.fixture
def display(tmp_path):
    """The environment of a process that draws on a virtual screen, in `tmp_path`/Xvfb_screen0."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-fbdir", tmp_path]
    with subprocess.Popen(
        [*command, "-screen", "0", "1200x900x24"], stdout=subprocess.PIPE
    ) as xvfb:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SDL_")}
        yield environment | {"DISPLAY": f":{int(xvfb.stdout.readline())}"}
        xvfb.terminate()


@pytest.fixture
def marks_folder(tmp_path, monkeypatch):
    """For tests/real_envs.py."""
    (tmp_path / "marks").mkdir()
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
