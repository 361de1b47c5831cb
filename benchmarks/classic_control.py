"""How soon `classic` solves three small tasks: python -m benchmarks.classic_control

Each has no flag but its budget. The last weights play 30 greedy episodes.
"""

import tempfile
from typing import Any

import qarcade
from benchmarks.common import record_by_seed

STEPS = {"Acrobot-v1": 100_000, "MountainCar-v0": 150_000, "CliffWalking-v1": 50_000}
SEEDS = (11, 12, 13)


def trial(env: str, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        quiet: dict[str, Any] = dict(video_freq=0, eval_freq=0, log_console=False)
        qarcade.train(env=env, seed=seed, steps=STEPS[env], run_dir=folder, **quiet)
        result = qarcade.evaluate(folder, episodes=30, eval_max_frames=500)
    return {"step": result["step"], "mean": result["mean"]}


if __name__ == "__main__":
    record_by_seed("classic-control", trial, STEPS, SEEDS)
