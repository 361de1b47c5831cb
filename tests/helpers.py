import contextlib
import csv
import json
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import psutil

import main
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.saver import read_tensors
from utils.checkpoints.train_checkpoints import TrainCheckpoints

ROOT = Path(__file__).parent.parent
QUIET = "--video_freq=0 --eval_freq=0 --diagnostics_freq=0 --threads=1 --noonednn"
# DQN on single transitions, with one update in each round.
PLAIN = "--block_steps=0 --optimizer=adam --num_envs=8 --batch_size=64 --train_freq=8"
CARTPOLE = (
    "--env=CartPole-v1 --layers=16 --n_step=3 --learning_starts=100 --replay_size=400 "
    f"{PLAIN} {QUIET}"
)
CATCH = (
    "--preset=tiny "
    "--env=tests.toy_envs:Catch-v0 --observation=picture --frame_size=0 --frame_stack=2 "
    f"--layers=8@3x3/1,32 --learning_starts=200 --batch_size=32 {QUIET}"
)
PONG = (
    "--preset=tiny "
    "--env=ALE/Pong-v5 --layers=4@8x8/4,16 --num_envs=2 --learning_starts=40 --batch_size=8 "
    f"--replay_size=150 --target_update_freq=32 --epsilon_steps=50 --max_frames=250 {QUIET}"
)
# The default recipe, small. Its schedules follow the first budget unless they are given.
FAST_PONG = (
    f"{PONG} --preset=fast --layers=4@4x4/4,4@4x4/4,16 --pooled_filters=4 --bins=9 --train_freq=4 "
    "--block_steps=4 --lr_steps=200 --per_beta_steps=200"
)
VARIANTS = {
    "dqn": "",
    "double": "--double",
    "dueling": "--dueling --split_streams",
    "per": "--per",
    "hl_gauss": "--head=hl_gauss",
    "c51": "--head=c51",
    "qr": "--head=qr",
    "iqn": "--head=iqn",
    "noisy": "--noisy",
    "munchausen": "--munchausen",
    "sarsa": "--algorithm=sarsa",
    "pqn": "--algorithm=pqn",
    "rainbow": "--double --dueling --per --noisy --head=c51",
}


def words(*flags):
    """Strings are split at spaces; a list is taken as it is."""
    return [word for flag in flags for word in (flag.split() if isinstance(flag, str) else flag)]


@dataclass
class Result:
    status: int
    out: str
    err: str


class Cli:
    def __init__(self, capfd, data_dir):
        self._capfd, self.data_dir = capfd, data_dir

    def __call__(self, *flags):
        self._capfd.readouterr()
        status = main.main([f"--data_dir={self.data_dir}", *words(*flags)])
        return Result(status, *self._capfd.readouterr())

    def ok(self, *flags):
        result = self(*flags)
        assert result.status == 0, result.err
        return result

    def train(self, *flags):
        """Returns the run's folder."""
        return Path(self.ok(*flags).out.split("Run:      ")[1].splitlines()[0])

    def refused(self, *flags):
        """Returns the one line of a usage error."""
        result = self(*flags)
        assert result.status == 2, result
        (line,) = [line for line in result.err.splitlines() if not line.startswith("warning")]
        return line


def start(*flags, **options):
    """The command line in a process of its own."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT} | options
    return subprocess.Popen(
        [sys.executable, ROOT / "main.py", *words(*flags)], text=True, **options
    )


def finish(process):
    out, err = process.communicate(timeout=200)
    return Result(process.returncode, out, err)


def wait_for_step(process, run, step, key="saved_step"):
    deadline = time.monotonic() + 120
    while not (run / "status.json").exists() or read_json(run / "status.json")[key] < step:
        assert process.poll() is None, finish(process)
        assert time.monotonic() < deadline
        time.sleep(0.02)


def kill_all(processes):
    """As a power cut does: none of them sees another go."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)


def alive(processes):
    return [p for p in psutil.wait_procs(processes, 0)[1] if p.status() != psutil.STATUS_ZOMBIE]


def read_json(path):
    return json.loads(path.read_text())


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def logged_games(run):
    """log.csv without the columns that depend on the clock."""
    columns = ("step", "episode", "score", "length", "epsilon", "total_loss", "updates")
    return [[row[name] for name in columns] for row in read_csv(run / "log.csv")]


def all_variables(run):
    return read_tensors(TrainCheckpoints(run / "graphVars/train").load().weights)


def play_variables(run, which="latest"):
    return read_tensors(PlayCheckpoints(run / "graphVars/play").load(which)[1])


def assert_same_run(run, other):
    """Bit-equal weights, target network and optimizer slots, and the same logged games."""
    ours, theirs = all_variables(run), all_variables(other)
    assert ours.keys() == theirs.keys()
    assert ours["optimizer_steps"] > 0
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], name)
    assert logged_games(run) == logged_games(other)


def snapshot(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


def video_frames(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def resolve(flags):
    """A new run's settings."""
    return new_settings(Command.parse(flags).flags)[0]
