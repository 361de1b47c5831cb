"""Steps per second on equal work: python -m benchmarks.equal_work

The work is Pong, the Nature network on 84x84 frames, float32, Adam, and a batch of 32 per 4 steps.
qarcade, Stable-Baselines3 and the machine's limit take turns, and medians are reported.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from agent.envs.factory import make_env
from benchmarks.common import ROOT, command, matrix_product_gflops, memory_gb, record
from settings import Settings
from utils import machine
from utils.layout import RunFolder
from utils.run_record import read_status

TURNS, WARM_UP_STEPS, OUR_STEPS, PEER_STEPS = 3, 100, 2400, 800
PEERS = ROOT / "benchmarks" / ".peers"
WORK = (
    "--preset=nature", "--optimizer=adam", "--max_grad_norm=10", "--num_envs=16",
    "--replay_size=10k", "--learning_starts=32", "--epsilon_start=0.01", "--epsilon_final=0.01",
    "--video_freq=0", "--eval_freq=0", f"--steps={OUR_STEPS}",
)  # fmt: skip
OURS = {
    "qarcade": (),
    "qarcade --per": ("--per",),
}
# Multiply-adds of one pass through the three convolutions and two dense layers.
LAYERS = (20 * 20 * 32 * 256, 9 * 9 * 64 * 512, 7 * 7 * 64 * 576, 3136 * 512, 512 * 6)


def ours(*flags: str) -> tuple[float, float]:
    """Steps per second and peak GB. As for the peer, timing starts once updates are under way."""
    with tempfile.TemporaryDirectory() as root:
        statuses = []

        def note_status() -> None:
            status = read_status(RunFolder(Path(root)))
            if WARM_UP_STEPS <= status.get("step", 0) < OUR_STEPS:
                statuses.append(status)

        _, memory = watch(command(*WORK, *flags, f"--run_dir={root}"), note_status)
    first, last = statuses[0], statuses[-1]
    return (last["step"] - first["step"]) / (last["time"] - first["time"]), memory


def watch(arguments: list[str], meanwhile: Callable[[], None] = lambda: None) -> tuple[str, float]:
    """A command's output, and its peak memory in GB."""
    peak = 0.0
    with psutil.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, memory_gb(process))
            meanwhile()
            time.sleep(1)
        if process.returncode:
            raise SystemExit(f"{arguments} failed with status {process.returncode}")
        return process.stdout.read(), peak


def peer(threads: int, envs: int, steps: int = PEER_STEPS) -> tuple[float, float]:
    script = [PEERS / "bin/python", ROOT / "benchmarks/sb3_dqn.py", threads, envs, steps]
    output, memory = watch(list(map(str, script)))
    return float(output.split()[-1]), memory


def limit(gflops: float) -> float:
    """The arithmetic at the matrix-product rate, plus the emulator spread over all cores."""
    forward = 2 * sum(LAYERS)
    # Online and target passes, and two products a layer backward; the first layer needs only one.
    update = 32 * (4 * forward - 2 * LAYERS[0])
    env = make_env(Settings())
    env.reset()
    actions = np.random.default_rng(0).integers(6, size=600).tolist()
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    emulator = (time.perf_counter() - start) / len(actions)
    return 1 / ((update / 4 + forward) / (gflops * 1e9) + emulator / machine.cpu_count())


def seconds_to_first_step() -> float:
    """For the default command; its status is first written just before that step."""
    with tempfile.TemporaryDirectory() as root:
        start = time.monotonic()
        arguments = command("--double", "--dueling", f"--run_dir={root}")
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
            while not read_status(RunFolder(Path(root))) and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        return time.monotonic() - start


def install_peers() -> None:
    if not (PEERS / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        requirements = ROOT / "benchmarks/peers.txt"
        subprocess.run([PEERS / "bin/pip", "install", "--quiet", "-r", requirements], check=True)
        (PEERS / "installed").touch()


def main() -> None:
    install_peers()
    options = [(threads, envs) for threads in {1, machine.cpu_count()} for envs in (4, 16)]
    best = max(options, key=lambda option: peer(option[0], option[1], PEER_STEPS // 3)[0])
    turns: dict[str, list[tuple[float, float]]] = {name: [] for name in (*OURS, "sb3")}
    rates, limits, launches = [], [], []
    for _ in range(TURNS):
        rates.append(matrix_product_gflops())
        limits.append(limit(rates[-1]))
        launches.append(seconds_to_first_step())
        for name, flags in OURS.items():
            turns[name].append(ours(*flags))
        turns["sb3"].append(peer(*best))
    speeds = {name: statistics.median(speed for speed, _ in runs) for name, runs in turns.items()}
    speeds["limit"] = statistics.median(limits)
    record(
        "equal-work",
        {
            "steps_per_second": {name: round(speed, 1) for name, speed in speeds.items()},
            "qarcade_over": {
                name: round(speeds["qarcade"] / speed, 3) for name, speed in speeds.items()
            },
            "turns": {name: [round(speed, 1) for speed, _ in runs] for name, runs in turns.items()},
            "peak_memory_gb": {
                name: round(max(gb for _, gb in runs), 2) for name, runs in turns.items()
            },
            "sb3_threads_and_envs": best,
            "gflops": rates,
            "seconds_to_first_step": [round(seconds, 1) for seconds in launches],
        },
    )


if __name__ == "__main__":
    main()
