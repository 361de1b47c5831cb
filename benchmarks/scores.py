"""Scores of the default recipe, with --double --dueling: python -m benchmarks.scores WHAT

pong    the default command, on five seeds
suite   ten games with sticky actions, ten minutes each
unseen  two games outside that suite, likewise
hour    Breakout and MsPacman, an hour each

Runs go one after another, each on the whole machine, and are then evaluated over 30 games at
epsilon 0.01. A timed run's budget is what a short trial on that game says will fit. Each result is
recorded at once, and the same command goes on with the rest; delete the file to start again.
"""

import argparse
import itertools
import statistics
import tempfile
from pathlib import Path
from typing import Any

from agent.envs import ids
from benchmarks.common import earlier_results, matrix_product_gflops, record, run
from utils.report.reference_scores import human_normalized
from utils.run_folder.layout import RunFolder
from utils.system import machine
from utils.utility import Utility

SUITE = (
    "Breakout", "Boxing", "MsPacman", "Asterix", "BattleZone", "CrazyClimber", "Freeway",
    "KungFuMaster", "Pong", "RoadRunner",
)  # fmt: skip
# The games, the seeds, and the minutes allowed. Pong's recipe was tuned on seeds 0 and 11 to 14.
PLANS: dict[str, tuple[tuple[str, ...], tuple[int, ...], float | None]] = {
    "pong": (("PongNoFrameskip-v4",), (0, 1, 2, 3, 4), None),
    "suite": (SUITE, (11,), 10),
    "unseen": (("Riverraid", "Kangaroo"), (11,), 10),
    "hour": (("Breakout", "MsPacman"), (11,), 60),
}
TRIAL_STEPS, WARM_UP_STEPS, SHARE_OF_TIME, PARTS = 16_384, 4_608, 0.88, 10


def budget(flags: list[str], minutes: float) -> int:
    """The schedules need the number of steps in advance. The time limit still holds."""
    with tempfile.TemporaryDirectory() as root:
        run(*flags, f"--run_dir={root}", f"--steps={WARM_UP_STEPS}")
        run(*flags, f"--run_dir={root}", f"--steps={WARM_UP_STEPS + TRIAL_STEPS}")
        timing = Utility(RunFolder(Path(root))).read_status()["timing"]
    return int(round(timing["steps"] / timing["seconds"] * 60 * minutes * SHARE_OF_TIME, -4))


def trial(
    game: str, seed: int, minutes: float | None, steps: int | None, folder: Path
) -> dict[str, Any]:
    if folder.exists():
        raise SystemExit(f"{folder} exists, and a resumed run cannot be timed")
    flags = ["--double", "--dueling", f"--env={game}", f"--seed={seed}"]
    if steps:
        flags += [f"--steps={steps}", "--eval_freq=0"]
    elif minutes:
        flags += [f"--steps={budget(flags, minutes)}", f"--max_minutes={minutes}", "--eval_freq=0"]
    gflops = matrix_product_gflops()
    seconds = run(*flags, f"--run_dir={folder}")
    run("--mode=evaluate", "--episodes=30", "--eval_epsilon=0.01", f"--run_dir={folder}")

    utility = Utility(RunFolder(folder))
    evaluation, parts = utility.read_evaluation(), [list[dict[str, Any]]() for _ in range(PARTS)]
    for row in utility.game_log(()).rows():
        parts[(row["step"] - 1) * PARTS // evaluation["step"]].append(row)
    return {
        "mean": round(evaluation["mean"], 2),
        "human_normalized": human_normalized(ids.game_of(game), evaluation["mean"]),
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=PLANS)
    parser.add_argument("--keep", type=Path, help="where to leave the runs")
    parser.add_argument("--games", nargs="+", help="in place of the plan's")
    parser.add_argument("--seeds", nargs="+", type=int, help="in place of the plan's")
    parser.add_argument("--steps", type=int, help="a fixed budget, for a machine that is not idle")
    arguments = parser.parse_args()
    games, seeds, minutes = PLANS[arguments.what]
    for seed, game in itertools.product(arguments.seeds or seeds, arguments.games or games):
        if (name := f"{game}-seed{seed}") in earlier_results(arguments.what).get("runs", {}):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(arguments.keep or scratch, name)
            result = trial(game, seed, minutes, arguments.steps, folder)
        runs = earlier_results(arguments.what).get("runs", {}) | {name: result}
        median = statistics.median(found["human_normalized"] for found in runs.values())
        record(arguments.what, {"median_human_normalized": round(median, 3), "runs": runs})


if __name__ == "__main__":
    main()
