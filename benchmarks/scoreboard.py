"""The ten-game suite on a budget of steps: python -m benchmarks.scoreboard [--seeds 14]

It is one sweep, with a run on each core, and the same command continues it. Each finished run's
settings, log and evaluation are kept in benchmarks/results/scoreboard, so another machine can go
on with the rest. It ends by printing the manual's table.
"""

import argparse
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from statistics import fmean, median

from agent.runs.recipes import explain
from benchmarks.common import RESULTS, ROOT, command
from benchmarks.published_scores import ITERATION
from utils.report import comparisons, published
from utils.report.groups import group_by
from utils.report.reference_scores import human_normalized
from utils.report.runs import Run, read_runs
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_search import current_runs
from utils.system import files

SUITE = (
    "Breakout", "Boxing", "MsPacman", "Asterix", "BattleZone", "CrazyClimber", "Freeway",
    "KungFuMaster", "Pong", "RoadRunner",
)  # fmt: skip
KEPT = RESULTS / "scoreboard"
STEPS, DOPAMINE_STEPS = 400_000, (500_000, 1_000_000)
SEEDS = (11, 12, 13)
LAST_GAMES = 32  # One from each env.
FLAGS = (
    "--dueling", f"--steps={STEPS}", "--eval_freq=0", "--video_freq=0", "--eval_epsilon=0.01",
    "--final_episodes=30",
)  # fmt: skip


def game_of(env: str) -> str:
    return env.removeprefix("ALE/").removesuffix("-v5")


def portable_settings(run: RunFolder) -> dict[str, object]:
    """Without the command lines, which name this machine's folders."""
    settings = files.read_json(run.settings_file)
    for entry in settings["run"]["provenance"]:
        entry.pop("command", None)
    return settings


def keep_finished(data_dir: Path) -> None:
    for run in current_runs(data_dir):
        if run.evaluation_file.exists():
            saved = files.read_json(run.settings_file)
            kept = RunFolder(KEPT / f"{game_of(saved['env'])}-seed{saved['seed']}")
            files.write_json(kept.settings_file, portable_settings(run))
            for path in (run.status_file, run.log_file, run.evaluation_file):
                shutil.copyfile(path, kept.root / path.name)


def runs_by_game() -> dict[str, list[Run]]:
    """Of the seeds that have every game, so that the games stay comparable."""
    runs, _ = read_runs(KEPT, explain)
    games_of_seed = Counter(run.settings.seed for run in runs)
    whole = [run for run in runs if games_of_seed[run.settings.seed] == len(SUITE)]
    return group_by(whole, lambda run: game_of(run.settings.env))


def best_published(rom: str, step: int) -> float:
    return max(points[step] for points in published.curves(rom).values())


def row(runs: list[Run]) -> list[float]:
    return [
        fmean(run.final.mean for run in runs),
        fmean(run.scores[-LAST_GAMES:].mean() for run in runs),
        fmean(run.scores[run.steps > STEPS - ITERATION].mean() for run in runs),
        *(best_published(runs[0].recipe.rom, step) for step in DOPAMINE_STEPS),
    ]


def print_table() -> None:
    by_game, normalized = runs_by_game(), []
    for game, runs in by_game.items():
        scores = row(runs)
        normalized.append([human_normalized(runs[0].recipe.rom, score) for score in scores])
        print(f"| {game} | {' | '.join(map(_shown, scores))} |")
    medians = (f"{median(column):.2f}" for column in zip(*normalized, strict=True))
    print(f"| Median, human-normalised | {' | '.join(medians)} |")
    for found in comparisons.aggregates([run for runs in by_game.values() for run in runs]):
        print(f"Evaluations: median {found.median:.2f} {found.median_interval or ''}")
        print(f"Evaluations: interquartile mean {found.iqm:.2f} {found.interval or ''}")


def _shown(score: float) -> str:
    return f"{score:,.{1 if abs(score) < 100 else 0}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="*", type=int, default=SEEDS, help="none trains nothing")
    parser.add_argument("--data_dir", type=Path, default=ROOT / "data" / "scoreboard")
    arguments = parser.parse_args()
    keep_finished(arguments.data_dir)
    for seed in arguments.seeds:
        if games := [game for game in SUITE if not (KEPT / f"{game}-seed{seed}").exists()]:
            axes = f"--sweep=env={','.join(games)}", f"--sweep=seed={seed}"
            sweep = command("--mode=sweep", f"--data_dir={arguments.data_dir}", *FLAGS, *axes)
            try:
                subprocess.run(sweep, check=True)
            finally:
                keep_finished(arguments.data_dir)
    print_table()


if __name__ == "__main__":
    main()
