"""The default command, `python main.py --double --dueling`, timed on the whole machine.

Its last weights then play 30 games.
"""

import tempfile
from pathlib import Path

from benchmarks.common import run
from benchmarks.runner import Benchmark, Result
from utils.system import files, machine


def trial(case: str, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        seconds = run("--double", "--dueling", f"--seed={seed}", f"--run_dir={folder}")
        run("--mode=evaluate", "--episodes=30", f"--run_dir={folder}")
        evaluation = files.read_json(Path(folder, "evaluation.json"))
    timing = {"minutes": round(seconds / 60, 1), "cores": machine.cpu_count()}
    return {"mean": round(evaluation["mean"], 2), "steps": evaluation["step"]} | timing


BENCHMARK = Benchmark(trial, ["default"], (31, 32, 33, 34, 35), is_timed=True)
