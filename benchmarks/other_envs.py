"""Default settings on envs that others wrote: python -m benchmarks.other_envs

It needs `pip install -r benchmarks/other_envs.txt`. Each run has one core and ten minutes at most,
and its last weights play 100 greedy games. The same command continues after a stop.
"""

import contextlib
import io
import tempfile
import time
from typing import Any

import qarcade
from benchmarks.common import record_by_seed

SEEDS = (11, 12, 13)
ENVS = (
    "LunarLander-v3", "Taxi", "minigrid:MiniGrid-Empty-8x8-v0", "minigrid:MiniGrid-DoorKey-5x5-v0",
    "MinAtar/Breakout-v1",
)  # fmt: skip


def trial(env: str, seed: int) -> dict[str, Any]:
    if env.startswith("MinAtar"):
        from minatar.gym import register_envs

        register_envs()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        start = time.monotonic()
        run = qarcade.train(env=env, seed=seed, run_dir=folder, max_minutes=10)
        minutes = round((time.monotonic() - start) / 60, 1)
        evaluation = qarcade.evaluate(run, episodes=100, eval_seed=1000)
    return {"mean": round(evaluation["mean"], 3), "steps": evaluation["step"], "minutes": minutes}


def main() -> None:
    # A process each, as TensorFlow reads its oneDNN switch only once.
    record_by_seed("other-envs", trial, ENVS, SEEDS, trials_a_process=1)


if __name__ == "__main__":
    main()
