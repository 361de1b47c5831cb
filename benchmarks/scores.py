"""Time and score of the default command: python -m benchmarks.scores [--sticky [GAME ...]]

Runs go one after another, each on the whole machine, and are then evaluated over 30 games at
epsilon 0.01. With --sticky they are 15 minutes each on four v5 games, and need two hours in all;
each game's result replaces only its own. --minutes and --side_by_side make that test harder and
quicker.
"""

import argparse
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.common import RESULTS, matrix_product_gflops, record, run
from utils.logs.csv_log import read_rows
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord, read_status
from utils.system import files, machine

PONG_SEEDS, STICKY_SEEDS = (0, 11, 12), (11, 12)
STICKY_GAMES = ("Pong", "Breakout", "Boxing", "Freeway")


def trials(
    root: Path, env: str, seeds: tuple[int, ...], at_once: int = 1, *flags: str
) -> list[dict[str, Any]]:
    folders = {seed: RunFolder(root / f"{env}-seed{seed}") for seed in seeds}
    if any(folder.root.exists() for folder in folders.values()):
        raise SystemExit(f"{root} holds runs of {env}, and a resumed run cannot be timed")
    rates = [matrix_product_gflops()]

    def train(seed: int) -> float:
        where = f"--env={env}", f"--seed={seed}", f"--run_dir={folders[seed].root}"
        seconds = run("--mode=train", "--double", "--dueling", *where, *flags)
        if at_once == 1:
            rates.append(matrix_product_gflops())
        return seconds

    with ThreadPoolExecutor(at_once) as pool:
        seconds = list(pool.map(train, seeds))
    with ThreadPoolExecutor(machine.cpu_count()) as pool:
        results = list(pool.map(evaluated, folders.values()))
    for index, result in enumerate(results):
        around = rates[index : index + 2] if at_once == 1 else rates
        result |= {"minutes": round(seconds[index] / 60, 2), "gflops": around}
        print(env, result, flush=True)
    return results


def evaluated(folder: RunFolder) -> dict[str, Any]:
    run("--mode=evaluate", "--episodes=30", "--eval_epsilon=0.01", f"--run_dir={folder.root}")
    evaluation, settings = files.read_json(folder.evaluation_file), RunRecord.read(folder).settings
    # The first and last readings after the replay has wrapped.
    full = [r for r in read_rows(folder.log_file) if int(r["step"]) > 1.05 * settings.replay_size]
    return {
        "seed": settings.seed,
        "threads": settings.threads,
        "steps": evaluation["step"],
        "mean": round(evaluation["mean"], 2),
        "scores": evaluation["scores"],
        "seconds": {name: round(value, 1) for name, value in read_status(folder)["timing"].items()},
        "memory_mb_once_full": [float(row["memory_mb"]) for row in full[:1] + full[-1:]],
    }


def sticky(
    root: Path, game: str, seeds: tuple[int, ...], minutes: float, side_by_side: bool
) -> None:
    flags = ["--steps=10M", f"--max_minutes={minutes}", *["--threads=1"] * side_by_side]
    runs = trials(root, game, seeds, len(seeds) if side_by_side else 1, *flags)
    earlier = RESULTS / "sticky.json"
    results = files.read_json(earlier) if earlier.exists() else {}
    mean = round(statistics.fmean(result["mean"] for result in runs), 2)
    record("sticky", results | {game: {"mean": mean, "runs": runs}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sticky", nargs="*", metavar="GAME")
    parser.add_argument("--minutes", type=float, default=15, help="for each sticky run")
    parser.add_argument("--side_by_side", action="store_true", help="sticky seeds on a core each")
    parser.add_argument("--seeds", type=int, nargs="+", default=())
    parser.add_argument("--keep", type=Path, help="where to leave the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, seeds = arguments.keep or Path(scratch), tuple(arguments.seeds)
        if arguments.sticky is None:
            runs = trials(root, "PongNoFrameskip-v4", seeds or PONG_SEEDS)
            record("pong", {"median": statistics.median(r["mean"] for r in runs), "runs": runs})
            return
        for game in arguments.sticky or STICKY_GAMES:
            sticky(root, game, seeds or STICKY_SEEDS, arguments.minutes, arguments.side_by_side)


if __name__ == "__main__":
    main()
