"""Runs the trials that have no result yet, and prints all results. Delete one to repeat it."""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks import runner
from benchmarks.common import DATA
from utils.system import machine

# Each is a module here, whose docstring has its method.
NAMES = {
    "atari": "scores on the 57 games",
    "pong": "the default command's score and minutes",
    "discrete": "scores on small tasks, and on envs that other people wrote",
    "control": "scores with continuous actions",
    "datasets": "scores from recorded episodes",
    "third_party": "three other packages' envs, from installation to video",
    "dopamine": "Dopamine's DQN on Breakout, beside its published scores",
    "speed": "seconds for each mode, from the command line and from Python",
    "equal_work": "steps a second beside Stable-Baselines3",
    "stepping": "the cost of stepping envs here, in workers and on Ray",
    "losses": "A2C's, PPO's and SAC's losses beside Stable-Baselines3's",
    "safety": "a run that is killed 50 times, and the estimate of a run's memory",
    "same_bits": "whether short runs end with the same bytes as at another commit",
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:12}{about}" for name, about in NAMES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=NAMES, metavar="NAME")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="by default, all of them")
    parser.add_argument("--seeds", nargs="*", type=int, help="with none, it only prints")
    parser.add_argument("--jobs", type=int, default=machine.cpu_count(), help="trials at once")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    parser.add_argument("--flags", default="", help="qarcade's, to try in a benchmark of scores")
    arguments = parser.parse_args()
    os.environ[runner.FLAGS_VARIABLE] = arguments.flags

    benchmark = importlib.import_module(f"benchmarks.{arguments.name}").BENCHMARK
    if unknown := set(arguments.cases) - set(benchmark.cases):
        parser.error(f"{min(unknown)} is not one of {', '.join(benchmark.cases)}")
    path = arguments.results / f"{runner.with_flags(arguments.name)}.json"
    DATA.mkdir(parents=True, exist_ok=True)
    seeds = benchmark.seeds if arguments.seeds is None else arguments.seeds
    runner.run_missing(benchmark, path, arguments.cases or benchmark.cases, seeds, arguments.jobs)
    benchmark.show(runner.read(path))


if __name__ == "__main__":
    main()
