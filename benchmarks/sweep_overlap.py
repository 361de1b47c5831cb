"""Two trials on two cores against one on one: python -m benchmarks.sweep_overlap

Whole commands are timed, with Ray's start, the evaluation and the report. Linux only.
"""

import os
import statistics
import tempfile

from benchmarks.common import record, run

TURNS = 3
FLAGS = (
    "--mode=sweep",
    "--preset=tiny",
    "--double",
    "--dueling",
    "--steps=16k",
    "--eval_episodes=2",
)


def seconds(cores: list[int]) -> float:
    os.sched_setaffinity(0, cores)  # The command inherits it.
    with tempfile.TemporaryDirectory() as root:
        seeds = ",".join(map(str, range(len(cores))))
        return round(run(*FLAGS, f"--sweep=seed={seeds}", f"--data_dir={root}"), 1)


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    turns = [(seconds(cores[:1]), seconds(cores[:2])) for _ in range(TURNS)]
    ratio = statistics.median(two / one for one, two in turns)
    record("sweep-overlap", {"ratio": round(ratio, 2), "seconds_for_one_and_two": turns})


if __name__ == "__main__":
    main()
