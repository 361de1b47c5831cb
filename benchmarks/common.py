"""What the benchmarks share: running the real command, and recording results with their machine."""

import contextlib
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from utils.run_folder.run_record import library_versions
from utils.system import files, machine, provenance

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data" / "benchmarks"
RESULTS = ROOT / "benchmarks" / "results"


def command(*flags: str) -> list[str]:
    return [sys.executable, str(ROOT / "main.py"), *flags]


def run(*flags: str) -> float:
    """Runs the command line to its end and returns the seconds it took, start-up included."""
    start = time.monotonic()
    subprocess.run(command(*flags), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def matrix_product_gflops(tries: int = 8, pick: Callable[[list[float]], float] = min) -> float:
    """The float32 rate on all cores, by default at its best: the yardstick for this machine."""
    a = np.random.default_rng(0).random((2048, 2048), np.float32)
    seconds = []
    for _ in range(tries):
        start = time.perf_counter()
        a @ a
        seconds.append(time.perf_counter() - start)
    return round(2 * 2048**3 / pick(seconds) / 1e9, 1)


def memory_gb(process: psutil.Process) -> float:
    """Resident memory with its workers', so libraries that they share count more than once."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total / 1e9


def earlier_results(name: str) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    return files.read_json(path) if path.exists() else {}


def record(name: str, results: dict[str, Any]) -> None:
    about = {
        "cpu": provenance.cpu_name(),
        "cores": machine.cpu_count(),
        "versions": library_versions(),
    }
    files.write_json(RESULTS / f"{name}.json", results | {"machine": about})
    print(f"Wrote {RESULTS / name}.json")


def record_by_seed(
    name: str,
    trial: Callable[[str, int], dict[str, Any]],
    cases: Iterable[str],
    seeds: Iterable[int],
    trials_a_process: int | None = None,
) -> None:
    """Runs the trials that have no result yet, one on each core, and records each as it ends."""
    results, spawn = earlier_results(name), multiprocessing.get_context("spawn")
    left = [(case, s) for s in seeds for case in cases if str(s) not in results.get(case, {})]
    with ProcessPoolExecutor(
        machine.cpu_count(), spawn, max_tasks_per_child=trials_a_process
    ) as pool:
        trials = {pool.submit(trial, case, seed): (case, seed) for case, seed in left}
        for done in as_completed(trials):
            case, seed = trials[done]
            results.setdefault(case, {})[str(seed)] = done.result()
            record(name, results)
