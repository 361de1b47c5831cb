"""Steps per second on equal work: python -m benchmarks.equal_work

The work is Pong, the Nature network on 84x84 frames, float32, Adam, and a batch of 32 per 4 steps.
A shared machine's speed changes within seconds, so the contenders stay loaded and take many short
turns. Figures are medians, and ratios are medians of each turn's ratio.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from agent.envs.base import EnvSettings
from agent.envs.factory import make_env
from benchmarks.common import ROOT, command, matrix_product_gflops, memory_gb, record
from benchmarks.our_dqn import make_loop
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status
from utils.system import machine

TURNS, TRYOUT_TURNS, LAUNCHES, STEPS_A_TURN = 41, 5, 3, 96
PEERS = ROOT / "benchmarks" / ".peers"
GREEDY = dict(replay_size=10_000, learning_starts=32, epsilon_start=0.01, epsilon_final=0.01)
# Stable-Baselines3 always clips gradients, so we do too.
WORK = GREEDY | dict(preset="nature", optimizer="adam", max_grad_norm=10.0, num_envs=16)
OURS = {
    "qarcade": WORK,
    "qarcade --per": WORK | dict(per=True),
}
RATIOS = [
    ("qarcade", "sb3"), ("qarcade", "limit"), ("qarcade --per", "qarcade"),
]  # fmt: skip
# Multiply-adds of one pass through the three convolutions and two dense layers.
LAYERS = (20 * 20 * 32 * 256, 9 * 9 * 64 * 512, 7 * 7 * 64 * 576, 3136 * 512, 512 * 6)


class Contender:
    def __init__(self, *arguments: str | Path) -> None:
        self.peak_gb, pipe = 0.0, subprocess.PIPE
        self.process = psutil.Popen(arguments, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)

    def __call__(self, steps: int = STEPS_A_TURN) -> float:
        print(steps, file=self.process.stdin, flush=True)
        speed = float(self.process.stdout.readline())
        self.peak_gb = max(self.peak_gb, memory_gb(self.process))
        time.sleep(0.05)  # Its threads spin for a moment before they sleep.
        return speed


def take_turns(contenders: dict[str, Callable[[], float]], turns: int) -> dict[str, list[float]]:
    for contender in [*contenders.values()] * 2:  # To warm up.
        contender()
    speeds = [{name: run() for name, run in contenders.items()} for _ in range(turns)]
    return {name: [round(turn[name], 1) for turn in speeds] for name in contenders}


def peers_python() -> Path:
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        requirements = ROOT / "benchmarks/peers.txt"
        subprocess.run([PEERS / "bin/pip", "install", "--quiet", "-r", requirements], check=True)
        (PEERS / "installed").touch()
    return PEERS / "bin/python"


def best_peer() -> tuple[Contender, dict[str, float]]:
    """The fastest of several thread and env settings, and the speed of each."""
    cores, script = machine.cpu_count(), (peers_python(), ROOT / "benchmarks/sb3_dqn.py")
    choices = {"1 16", f"{cores} 4", f"{cores} 16", f"{cores} 4 processes"}
    peers = {choice: Contender(*script, *choice.split()) for choice in sorted(choices)}
    speeds = {k: statistics.median(v) for k, v in take_turns(dict(peers), TRYOUT_TURNS).items()}
    best = peers.pop(max(speeds, key=speeds.__getitem__))
    for peer in peers.values():
        peer.process.communicate()
    return best, speeds


def make_limit(rates: list[float]) -> Callable[[], float]:
    """The arithmetic at the matrix-product rate, plus the emulator spread over all cores."""
    forward = 2 * sum(LAYERS)
    # Online and target passes, and two products a layer backward; the first layer needs only one.
    update = 32 * (4 * forward - 2 * LAYERS[0])
    env, rng = make_env(EnvSettings()), np.random.default_rng(0)
    env.reset()

    def limit() -> float:
        rates.append(matrix_product_gflops(tries=3, pick=statistics.fmean))
        start = time.perf_counter()
        for action in rng.integers(6, size=300).tolist():
            if env.step(action).terminated:
                env.reset()
        emulator = (time.perf_counter() - start) / 300
        return 1 / ((update / 4 + forward) / (rates[-1] * 1e9) + emulator / machine.cpu_count())

    return limit


def seconds_to_first_step() -> float:
    """For the default command; its status is first written just before that step."""
    with tempfile.TemporaryDirectory() as root:
        start = time.monotonic()
        arguments = command("--double", "--dueling", f"--run_dir={root}")
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
            while not read_status(RunFolder(Path(root))) and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        return round(time.monotonic() - start, 1)


def update_profile() -> dict[str, float]:
    """Milliseconds by kind of op, in the quickest of 24 traced updates on one thread."""
    loop = make_loop(WORK | dict(threads=1, trace_freq=1))
    traces = [trace for _ in range(8) for _, trace in loop.run_round().traces]
    profiles = []
    for trace in traces:
        profiles.append(profile := Counter[str]())
        for node in trace.step_stats.dev_stats[0].node_stats:
            kind = node.timeline_label.partition("= ")[2].partition("(")[0]
            profile[kind] += node.all_end_rel_micros
    quickest = min(profiles, key=Counter.total)
    return {kind: us / 1e3 for kind, us in [("all", quickest.total()), *quickest.most_common(8)]}


def main() -> None:
    launches = [seconds_to_first_step() for _ in range(LAUNCHES)]
    peer, tryouts = best_peer()
    contenders = {"sb3": peer} | {
        name: Contender(sys.executable, "-m", "benchmarks.our_dqn", json.dumps(given))
        for name, given in OURS.items()
    }
    rates: list[float] = []
    turns = take_turns({**contenders, "limit": make_limit(rates)}, TURNS)
    for contender in contenders.values():
        contender.process.communicate()
    ratios = {f"{a} / {b}": np.median(np.divide(turns[a], turns[b])) for a, b in RATIOS}
    results = {
        "steps_per_second": {name: statistics.median(speeds) for name, speeds in turns.items()},
        "ratios": {name: round(float(ratio), 3) for name, ratio in ratios.items()},
        "peak_memory_gb": {name: round(c.peak_gb, 2) for name, c in contenders.items()},
        "gflops": statistics.median(rates),
        "seconds_to_first_step": launches,
        "update_ms": update_profile(),
        "sb3_by_threads_and_envs": tryouts,
        "turns": turns,
    }
    record("equal-work", results)


if __name__ == "__main__":
    main()
