"""Time and score of the default command: python -m benchmarks.scores [--sticky] [--keep=FOLDER]

Runs go one after another, each on the whole machine, and are then evaluated over 30 games at
epsilon 0.01. With --sticky they are 15 minutes each on four v5 games, and need two hours in all.
"""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import matrix_product_gflops, record, run
from utils import files
from utils.csv_log import read_rows
from utils.layout import RunFolder
from utils.run_record import RunRecord, read_status

PONG_SEEDS, STICKY_SEEDS = (0, 11, 12), (11, 12)
STICKY_GAMES = ("Pong", "Breakout", "Boxing", "Freeway")


def trial(root: Path, env: str, seed: int, *budget: str) -> dict[str, Any]:
    folder = RunFolder(root / f"{env}-seed{seed}")
    if folder.root.exists():
        raise SystemExit(f"{folder.root} exists, and a resumed run cannot be timed")
    gflops, where = matrix_product_gflops(), f"--run_dir={folder.root}"
    seconds = run(
        "--mode=train", "--double", "--dueling", f"--env={env}", f"--seed={seed}", where, *budget
    )
    run("--mode=evaluate", "--episodes=30", "--eval_epsilon=0.01", where)
    evaluation = files.read_json(folder.evaluation_file)
    result = {
        "seed": seed,
        "minutes": round(seconds / 60, 2),
        "steps": evaluation["step"],
        "mean": round(evaluation["mean"], 2),
        "scores": evaluation["scores"],
        "gflops": gflops,
        "seconds": {name: round(value, 1) for name, value in read_status(folder)["timing"].items()},
        "memory_mb_once_full": memory_once_full(folder),
    }
    print(env, result, flush=True)
    return result


def memory_once_full(folder: RunFolder) -> list[float]:
    """The first and last readings after the replay has wrapped."""
    full = RunRecord.read(folder).settings.replay_size * 1.05
    rows = [row for row in read_rows(folder.log_file) if int(row["step"]) > full]
    return [float(row["memory_mb"]) for row in rows[:1] + rows[-1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sticky", action="store_true")
    parser.add_argument("--keep", type=Path, help="where to leave the runs")
    parser.add_argument("--seeds", type=int, nargs="+", default=PONG_SEEDS, help="for plain Pong")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        if not arguments.sticky:
            runs = [trial(root, "PongNoFrameskip-v4", seed) for seed in arguments.seeds]
            record("pong", {"median": statistics.median(r["mean"] for r in runs), "runs": runs})
            return
        results = {}
        for game in STICKY_GAMES:
            runs = [
                trial(root, game, seed, "--steps=10M", "--max_minutes=15") for seed in STICKY_SEEDS
            ]
            results[game] = {"mean": statistics.fmean(r["mean"] for r in runs), "runs": runs}
            record("sticky", results)


if __name__ == "__main__":
    main()
