"""Seconds for each mode, on a small and a large input.

`command` is a whole command, with Python's start. `python` is the same work through the API, in a
process that has already imported TensorFlow. Stable-Baselines3 is timed both ways where it has the
same feature; its training is compared in equal_work.py.

The cases that end in -vs-0.2.0 train in turns with that release, and give the ratio of the speeds.
"""

import contextlib
import io
import itertools
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import main
import qarcade
from agent.envs import ids
from agent.runs.new_settings import resolve
from agent.training.hooks.game_log import COLUMNS
from benchmarks.common import LAST_RELEASE, ROOT, run, sb3, tree_at
from benchmarks.runner import Benchmark, Result
from utils.logs.run_log import RunLog
from utils.report.reference_scores import RANDOM_AND_HUMAN
from utils.run_folder.layout import PRETRAINED, RunFolder
from utils.run_folder.run_record import RunRecord, read_status, write_status
from utils.system.tensorflow_loader import load_tensorflow

CALLS, GAMES_IN_A_LOG = 1000, 2000
_CAR = "--env=MountainCar-v0 --video_freq=0"  # An untrained agent's episodes have 200 steps.
_REPLAY = "--env=Pong --learning_starts=10M --video_freq=0 --replay_share=1"
_PONG = f"--run_dir={PRETRAINED}"
# What makes the input, which may be a number of synthetic runs, and the work that is timed.
CASES: dict[str, tuple[str | int, str]] = {
    "start-vector": ("", f"{_CAR} --steps=32"),
    "start-picture": ("", "--steps=32"),
    "train-vector": ("", "--env=Acrobot-v1 --steps=50k"),
    "train-picture": ("", "--env=Boxing --steps=12k"),
    "resume-small": (f"{_REPLAY} --steps=32", f"{_REPLAY} --steps=64"),
    "resume-large": (f"{_REPLAY} --steps=100k", f"{_REPLAY} --steps=100032"),
    "evaluate-small": (f"{_CAR} --steps=32", "--mode=evaluate --episodes=10"),
    "evaluate-large": (f"{_CAR} --steps=32", "--mode=evaluate --episodes=1000"),
    "play-small": (f"{_CAR} --steps=32", "--mode=play --episodes=1"),
    "play-large": ("", f"--mode=play {_PONG} --episodes=1 --eval_max_frames=4000"),
    "record-small": (f"{_CAR} --steps=32", "--mode=record --episodes=10"),
    "record-large": ("", f"--mode=record {_PONG} --episodes=2 --eval_max_frames=4000"),
    "export-small": (f"{_CAR} --steps=32", "--mode=export"),
    "export-large": ("--preset=rainbow --steps=1 --replay_size=99", "--mode=export"),
    "report-small": (3, "--mode=report"),
    "report-large": (300, "--mode=report"),
    "list-small": (3, "--mode=list"),
    "list-large": (1000, "--mode=list"),
    "call-vector": (f"{_CAR} --steps=32", ""),
    "call-picture": ("--steps=32", ""),
}
WITH_SB3 = "start-vector", "evaluate-small", "evaluate-large", "call-vector", "call-picture"
WITH_ONEDNN = [x for x in CASES if re.search("picture|resume|(play|record)-large", x)]
VERSUS_RELEASE = {
    "CartPole-vs-0.2.0": "--env=CartPole-v1 --steps=60k",
    "Pong-vs-0.2.0": "--double --dueling --steps=20k",
}


def write_runs(root: Path, count: int, games: int) -> None:
    """Of up to 20 Atari games, with three seeds for each recipe."""
    rng = np.random.default_rng(0)
    grid = itertools.product(range(1, 99), list(RANDOM_AND_HUMAN)[:20])
    for batch_size, game in itertools.islice(grid, -(-count // 3)):
        for seed in range(3):
            folder = RunFolder(root / game / f"{batch_size}-{seed}")
            env = ids.parse(game).canonical
            new = resolve({"env": env, "batch_size": 32 * batch_size, "seed": seed})
            RunRecord(new.settings, changed=new.changed).write(folder)
            write_status(folder, "finished", 500 * games, score=1.0)
            log = RunLog(folder.log_file, folder.records, COLUMNS)
            log.rewind(0)
            log.extend([
                dict.fromkeys(COLUMNS, 0.123456) | {"step": 500 * t, "seconds": t, "score": score}
                for t, score in enumerate(rng.normal(1, 9, games).cumsum().tolist(), start=1)
            ])  # fmt: skip
            log.flush()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        work()
    return round(time.perf_counter() - start, 3)


def through_python(flags: list[str]) -> float:
    given: dict[str, Any] = main.parse_flags(flags)
    if (mode := given.pop("mode", "train")) in ("evaluate", "play", "export"):
        given.setdefault("run_dir", "")
    return timed(lambda: getattr(qarcade, mode)(**given))


def policy_calls(folder: Path) -> float:
    policy = qarcade.load_policy("", data_dir=folder)
    observation, _ = policy.make_env().reset(seed=0)
    return timed(lambda: [policy(observation) for _ in range(CALLS)])


def versus_release(flags: str) -> Result:
    """By the seconds of training itself, with its videos, evaluations and saves."""
    ratios = []
    with tree_at(LAST_RELEASE) as release:
        for _ in range(3):
            seconds = []
            for tree in (release, ROOT):
                with tempfile.TemporaryDirectory() as folder:
                    run(*flags.split(), f"--run_dir={folder}", tree=tree)
                    seconds.append(read_status(RunFolder(Path(folder)))["timing"]["seconds"])
            ratios.append(round(seconds[0] / seconds[1], 2))
    return {"ratio": statistics.median(ratios), "turns": ratios}


def trial(case: str, seed: int) -> Result:
    if case in VERSUS_RELEASE:
        return versus_release(VERSUS_RELEASE[case])
    (before, work), result = CASES[case], {}
    with tempfile.TemporaryDirectory() as scratch:
        one, other = Path(scratch, "command"), Path(scratch, "python")
        one.mkdir()
        if isinstance(before, int):
            write_runs(one, before, GAMES_IN_A_LOG if "report" in case else 1)
        elif before:
            run(*before.split(), f"--data_dir={one}")
        shutil.copytree(one, other)

        def flags(folder: Path) -> list[str]:
            dataset = [f"--dataset={folder}/dataset"] * ("record" in case)
            return [*work.split(), f"--data_dir={folder}", *dataset]

        if work:
            result["command"] = round(run(*flags(one)), 2)
        if "list" not in case:
            load_tensorflow(onednn=case in WITH_ONEDNN)
            result["python"] = through_python(flags(other)) if work else policy_calls(other)
    if case in WITH_SB3:
        arguments, start = sb3("modes", case), time.monotonic()
        result["sb3_python"] = round(float(subprocess.check_output(arguments).split()[-1]), 3)
        result |= {"sb3_command": round(time.monotonic() - start, 2)} if work else {}
    return result


BENCHMARK = Benchmark(trial, [*CASES, *VERSUS_RELEASE], [0], is_timed=True)
