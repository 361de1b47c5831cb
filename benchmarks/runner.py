"""Runs a benchmark's trials, each in a process of its own, and keeps each result as it comes."""

import multiprocessing
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from agent.runs.naming import list_in_name
from main import parse_flags
from utils.system import files, provenance

FLAGS_VARIABLE = "QARCADE_BENCHMARK_FLAGS"  # Hands --flags to the trials' processes.
Result = dict[str, Any]
Results = dict[str, dict[str, Result]]  # By case, and then by seed.


def tried_flags() -> dict[str, Any]:
    return parse_flags(shlex.split(os.environ.get(FLAGS_VARIABLE, "")))


def with_flags(name: str) -> str:
    """So that a trial of other flags is never taken for one of the defaults."""
    return name + list_in_name(tried_flags())


def show_all(results: Results) -> None:
    for case, by_seed in results.items():
        for seed, result in by_seed.items():
            short = {name: x for name, x in result.items() if not isinstance(x, list)}
            print(f"{case}, seed {seed}: {short}")


@dataclass(frozen=True)
class Benchmark:
    trial: Callable[[str, int], Result]  # From a case and a seed.
    cases: Sequence[str]
    seeds: Sequence[int] = (11, 12, 13)
    is_timed: bool = False  # Its trials run one at a time, and need an idle machine.
    show: Callable[[Results], None] = show_all


def read(path: Path) -> Results:
    return files.read_json(path) if path.exists() else {}


def run_missing(
    benchmark: Benchmark, path: Path, cases: Iterable[str], seeds: Iterable[int], jobs: int
) -> None:
    """So the same command goes on after a stop, on this machine or another."""
    done = read(path)
    left = [(case, seed) for seed in seeds for case in cases if str(seed) not in done.get(case, {})]
    spawn = multiprocessing.get_context("spawn")
    # A process each, as TensorFlow reads its oneDNN switch only once.
    with ProcessPoolExecutor(
        1 if benchmark.is_timed else jobs, spawn, max_tasks_per_child=1
    ) as pool:
        trials = {pool.submit(benchmark.trial, *pair): pair for pair in left}
        for trial in as_completed(trials):
            _keep(path, *trials[trial], trial.result())


def _keep(path: Path, case: str, seed: int, result: Result) -> None:
    where = {"commit": provenance.commit(), "cpu": provenance.cpu_name()}
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        results = read(path)
        results.setdefault(case, {})[str(seed)] = result | where
        files.write_json(
            path, {case: dict(sorted(x.items())) for case, x in sorted(results.items())}
        )
