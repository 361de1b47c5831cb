"""The default command, timed and evaluated on five seeds: python -m benchmarks.pong

Runs go one after another, each on the whole machine, and are then evaluated over 30 games at
epsilon 0.01. Each result is recorded at once, and the same command goes on with the rest; delete
the file to start again.
"""

import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import earlier_results, matrix_product_gflops, record, run
from utils.run_folder.layout import RunFolder
from utils.system import machine
from utils.utility import Utility

SEEDS, PARTS = (31, 32, 33, 34, 35), 10


def trial(seed: int, folder: Path) -> dict[str, Any]:
    gflops = matrix_product_gflops()
    seconds = run("--double", "--dueling", f"--seed={seed}", f"--run_dir={folder}")
    run("--mode=evaluate", "--episodes=30", f"--run_dir={folder}")

    utility = Utility(RunFolder(folder))
    evaluation, parts = utility.read_evaluation(), [list[dict[str, Any]]() for _ in range(PARTS)]
    for row in utility.game_log(()).rows():
        parts[(row["step"] - 1) * PARTS // evaluation["step"]].append(row)
    return {
        "mean": round(evaluation["mean"], 2),
        "steps": evaluation["step"],
        "minutes": round(seconds / 60, 2),
        "cores": machine.cpu_count(),
        "gflops": gflops,
        "seconds": {name: round(x, 1) for name, x in utility.read_status()["timing"].items()},
        "scores": evaluation["scores"],
        "training_score_by_tenth": [_mean(part, "score") for part in parts],
        "memory_mb_by_tenth": [_mean(part, "memory_mb") for part in parts],
    }


def _mean(rows: list[dict[str, Any]], column: str) -> float | None:
    return round(statistics.fmean(row[column] for row in rows), 1) if rows else None


def main() -> None:
    for seed in SEEDS:
        if str(seed) not in (runs := earlier_results("pong").get("runs", {})):
            with tempfile.TemporaryDirectory() as scratch:
                record("pong", {"runs": runs | {str(seed): trial(seed, Path(scratch))}})


if __name__ == "__main__":
    main()
