"""The default recipe's speed on two cores and on one: python -m benchmarks.two_cores

Both stay loaded and take short turns, as a shared machine's speed changes. Linux only.
"""

import json
import os
import statistics
import sys

from benchmarks.common import matrix_product_gflops, record
from benchmarks.equal_work import Contender, take_turns

TURNS, STEPS_A_TURN = 41, 1024
FLAGS = dict(double=True, dueling=True, learning_starts=512, epsilon_start=0.01)


def contender(cores: list[int]) -> Contender:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)  # The process inherits it, and sizes its threads by it.
    try:
        return Contender(sys.executable, "-m", "benchmarks.our_dqn", json.dumps(FLAGS))
    finally:
        os.sched_setaffinity(0, allowed)


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    one, two = contender(cores[:1]), contender(cores[:2])
    turns = take_turns({"one": lambda: one(STEPS_A_TURN), "two": lambda: two(STEPS_A_TURN)}, TURNS)
    for finished in (one, two):
        finished.process.communicate()
    ratios = [b / a for a, b in zip(turns["one"], turns["two"], strict=True)]
    results = {
        "steps_per_second": {name: statistics.median(speeds) for name, speeds in turns.items()},
        "ratio": round(statistics.median(ratios), 2),
        "gflops": matrix_product_gflops(),
    }
    record("two-cores", results | {"turns": turns})


if __name__ == "__main__":
    main()
