"""Steps a second beside Stable-Baselines3, with the same networks, batches and updates.

dqn  Pong, the Nature network on 84x84 frames, Adam, and a batch of 32 for every 4 steps
ppo  Pong, with the settings of rl-baselines3-zoo
sac  Pendulum, with the paper's settings

A shared machine's speed changes within seconds, so the contenders stay loaded and take many short
turns. Stable-Baselines3 gets the fastest of several choices of threads and envs. The ratio is the
median of the turns' ratios.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import time
from typing import Any, NamedTuple

from benchmarks.common import ROOT, sb3
from benchmarks.runner import Benchmark, Result
from utils.system import machine


class Work(NamedTuple):
    flags: dict[str, Any]
    choices: tuple[str, ...]  # Stable-Baselines3's threads, envs, and whether in processes.
    steps: int  # In a turn.
    turns: int


_CORES = machine.cpu_count()
# Stable-Baselines3's DQN always clips gradients, so ours does too.
_DQN = dict(
    preset="nature", optimizer="adam", max_grad_norm=10.0, num_envs=16, replay_size=10_000,
    learning_starts=32, epsilon_start=0.01, epsilon_final=0.01,
)  # fmt: skip
CASES = {
    "dqn": Work(_DQN, ("1 16", f"{_CORES} 4", f"{_CORES} 16", f"{_CORES} 4 processes"), 96, 41),
    "ppo": Work(dict(preset="ppo"), (f"{_CORES} 8", f"{_CORES} 8 processes"), 1024, 5),
    "sac": Work(
        dict(env="Pendulum-v1", preset="sac", learning_starts=32), ("1 1", f"{_CORES} 1"), 64, 21
    ),
}


def steps_per_second(contender: "subprocess.Popen[str]", steps: int) -> float:
    assert contender.stdout
    print(steps, file=contender.stdin, flush=True)
    speed = float(contender.stdout.readline())
    time.sleep(0.05)  # Its threads spin for a moment before they sleep.
    return speed


def trial(case: str, seed: int) -> Result:
    work, pipe = CASES[case], subprocess.PIPE
    with contextlib.ExitStack() as cleanup:

        def start(arguments: list[str]) -> "subprocess.Popen[str]":
            process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)
            steps_per_second(cleanup.enter_context(process), work.steps)  # To warm up.
            return process

        peers = {x: start(sb3("contender", case, *x.split())) for x in work.choices}
        tryouts = [{x: steps_per_second(p, work.steps) for x, p in peers.items()} for _ in range(3)]
        best = max(peers, key=lambda x: statistics.median(tryout[x] for tryout in tryouts))
        ours = start([sys.executable, "-m", "benchmarks.contender", json.dumps(work.flags)])
        turns = [
            [steps_per_second(contender, work.steps) for contender in (ours, peers[best])]
            for _ in range(work.turns)
        ]
    speeds = [round(statistics.median(column)) for column in zip(*turns, strict=True)]
    ratio = round(statistics.median(mine / theirs for mine, theirs in turns), 2)
    return {"ratio": ratio, "qarcade": speeds[0], "sb3": speeds[1], "sb3_threads_and_envs": best}


BENCHMARK = Benchmark(trial, list(CASES), [0], is_timed=True)
