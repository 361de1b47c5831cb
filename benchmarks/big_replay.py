"""A 1M-frame Pong replay at 84x84, on disk and in memory: python -m benchmarks.big_replay

The real trainer fills it by random play, with priorities and the Nature network in every
checkpoint, and saves each 30,000 steps: more than that network plays between two clock saves.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from agent.memory.replay import UniformReplay, store_capacity
from agent.memory.store import FrameStore
from benchmarks.common import command, record
from settings import Settings
from utils.layout import RunFolder
from utils.run_record import read_status
from utils.train_checkpoints import TrainCheckpoints

FULL, SAVE_STEPS, SAVES = 1_000_000, 30_000, 3
FLAGS = (
    "--preset=nature", "--per", "--num_envs=16", "--learning_starts=100M", "--compress_replay",
    "--env_workers=2", "--video_freq=0", "--eval_freq=0", "--checkpoint_seconds=0",
)  # fmt: skip


def train(folder: RunFolder, *flags: str) -> float:
    """Returns the trainer's peak memory in GB."""
    arguments, peak = command(*FLAGS, f"--run_dir={folder.root}", *flags), 0
    with psutil.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"training failed with status {process.returncode}")
    return round(peak / 1e9, 2)


def sampling_ms(folder: RunFolder, size: int, compress: bool) -> float:
    """The median time to draw a batch of 32 from the newest `size` saved frames."""
    settings = Settings(replay_size=size, num_envs=16)
    checkpoints = TrainCheckpoints(folder.train_dir)
    checkpoint = checkpoints.load()
    assert checkpoint
    store = FrameStore(store_capacity(settings), 16, 4, (84, 84, 1), np.dtype(np.uint8), compress)
    store.set_state(checkpoint.state["loop"]["learner"]["store"], checkpoints.read_replay())
    replay = UniformReplay(store, settings, np.random.default_rng(0))
    replay.end_round()
    seconds = []
    for _ in range(500):
        start = time.perf_counter()
        replay.sample(beta=1)
        seconds.append(time.perf_counter() - start)
    return round(1e3 * statistics.median(seconds), 2)


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        folder = RunFolder(Path(root))
        train(folder, f"--steps={FULL}", "--checkpoint_steps=100k")
        pauses, peaks, starts = [], [], []
        for save in range(1, SAVES + 1):
            began = time.monotonic()
            peaks.append(
                train(folder, f"--steps={FULL + save * SAVE_STEPS}", "--checkpoint_steps=0")
            )
            timing = read_status(folder)["timing"]
            pauses.append(round(timing["saving"], 2))
            starts.append(round(time.monotonic() - began - timing["seconds"], 1))
        disk = sum(path.stat().st_size for path in folder.train_dir.rglob("*") if path.is_file())
        sampling = {
            f"{size} {'compressed' if compress else 'raw'}": sampling_ms(folder, size, compress)
            for size in (FULL // 10, FULL)
            for compress in (False, True)
        }
    results = {"disk_gb": round(disk / 1e9, 3), "save_seconds": pauses, "resume_seconds": starts}
    record("big-replay", results | {"peak_memory_gb": max(peaks), "sampling_ms": sampling})


if __name__ == "__main__":
    main()
