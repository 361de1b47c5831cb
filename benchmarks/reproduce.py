"""Dopamine's DQN on Breakout, beside its published curve: python -m benchmarks.reproduce RUN_DIR

It trains for hours, and the same command continues it. After --minutes it reports how far it got.
"""

import argparse
import statistics
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.common import command, record
from benchmarks.figures import save_figure
from utils.logs.csv_log import read_rows
from utils.report.statistics import mean_interval
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status

STEPS = 1_000_000
FLAGS = ("--preset=dopamine", "--env=ALE/Breakout-v5", "--num_envs=16", f"--steps={STEPS}")
# Dopamine reports the mean score of the training games in each 250k steps.
SPAN, PLOTTED_SPAN = 250_000, 25_000
# google/dopamine, baselines/atari/data: the five runs of "DQN (Adam + MSE in JAX)".
PUBLISHED = {
    250_000: (1.708, 1.753, 1.903, 1.744, 1.845),
    500_000: (6.549, 6.584, 6.466, 6.634, 6.363),
    750_000: (15.539, 15.226, 15.582, 15.037, 14.760),
    1_000_000: (18.438, 20.039, 18.709, 18.741, 18.392),
}

Games = list[dict[str, float]]


def read_games(run: RunFolder) -> Games:
    columns = ("step", "score", "seconds", "memory_mb")
    return [{name: float(row[name]) for name in columns} for row in read_rows(run.log_file)]


def summarise(games: Games, span: int, reached: int) -> list[dict[str, Any]]:
    """One row for each `span` of steps, from the games that ended in it."""
    rows, before = [], {"step": 0.0, "seconds": 0.0}
    for end in range(span, reached + 1, span):
        within = [game for game in games if end - span < game["step"] <= end]
        scores, last = [game["score"] for game in within], within[-1]
        speed = (last["step"] - before["step"]) / (last["seconds"] - before["seconds"])
        rows.append({
            "step": end,
            "games": len(scores),
            "mean_score": round(statistics.fmean(scores), 2),
            "interval": [round(bound, 2) for bound in mean_interval(scores) or ()],
            "steps_per_second": round(speed, 1),
            "memory_mb": last["memory_mb"],
        })  # fmt: skip
        before = last
    return rows


def plot(spans: list[dict[str, Any]], finer: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplot_mosaic([["score", "memory"], ["score", "speed"]], sharex=True)
    middles = [row["step"] - PLOTTED_SPAN / 2 for row in finer]
    score = panels["score"]
    score.plot(middles, [row["mean_score"] for row in finer], alpha=0.4, label="qarcade, per 25k")
    ours = [(row["step"], row["mean_score"]) for row in spans]
    theirs = [(end, mean) for end, runs in PUBLISHED.items() for mean in runs]
    for points, colour, name, width in (
        (theirs, "C1", "Dopamine's 5 runs", 1),
        (ours, "C0", "qarcade", 2),
    ):
        ends, means = np.array(points).T
        score.hlines(means, ends - SPAN, ends, colour, linewidth=width, label=f"{name}, per 250k")
    score.set(title="Sticky Breakout, --preset=dopamine", ylabel="mean training score")
    score.legend(loc="upper left")
    panels["memory"].plot([row["step"] for row in finer], [row["memory_mb"] / 1e3 for row in finer])
    panels["memory"].set(ylabel="memory, GB")
    panels["speed"].plot(middles, [row["steps_per_second"] for row in finer])
    panels["speed"].set(ylabel="steps/s")
    for axes in panels.values():
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    for axes in (score, panels["speed"]):
        axes.set_xlabel("agent steps")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--minutes", default="auto")
    given = parser.parse_args()
    run = RunFolder(given.run_dir)
    subprocess.run(
        command(*FLAGS, f"--run_dir={run.root}", f"--max_minutes={given.minutes}"), check=True
    )
    games, reached = read_games(run), read_status(run)["step"]
    spans, finer = (summarise(games, span, reached) for span in (SPAN, PLOTTED_SPAN))
    results = {"flags": FLAGS, "step": reached, "minutes": round(games[-1]["seconds"] / 60, 1)}
    record("reproduce", results | {"spans": spans, "finer_spans": finer})
    save_figure(plot(spans, finer), "dopamine-breakout")


if __name__ == "__main__":
    main()
