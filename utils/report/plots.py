"""The report's figures, as PNG bytes."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from utils.logs.game_records import RECENT_GAMES
from utils.report.groups import Aggregate
from utils.report.runs import Run

_POINTS = 200
_COLOURS = matplotlib.color_sequences["tab10"]
_DASHES = ("-", "--", ":", "-.")
MAX_CURVES = len(_COLOURS) * len(_DASHES)


@dataclass(frozen=True)
class Curve:
    """The mean and range over seeds of the running average score."""

    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    seeds: np.ndarray  # How many runs reach each x.


def running_average(scores: np.ndarray) -> np.ndarray:
    sums = np.convolve(scores, np.ones(RECENT_GAMES))[: len(scores)]
    return np.asarray(sums / np.arange(1, len(scores) + 1).clip(max=RECENT_GAMES))


def curve(runs: Sequence[Run], by_time: bool) -> Curve:
    """No run is extended before its first game or past the step that it reached."""
    xs, averages = zip(*(_points(run, by_time) for run in runs), strict=True)
    grid = np.linspace(min(x[0] for x in xs), max(x[-1] for x in xs), _POINTS)
    values = np.array([
        np.interp(grid, x, average, left=np.nan, right=np.nan)
        for x, average in zip(xs, averages, strict=True)
    ])  # fmt: skip
    seeds = np.isfinite(values).sum(axis=0)
    values = values[:, seeds > 0]
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    return Curve(grid[seeds > 0], np.nanmean(values, axis=0), low, high, seeds[seeds > 0])


def _points(run: Run, by_time: bool) -> tuple[np.ndarray, np.ndarray]:
    averages = running_average(run.scores)
    if by_time:
        return run.seconds / 60, averages
    # The average stands until the run's last step, so seeds with one budget end together.
    return np.append(run.steps, max(run.step, run.steps[-1])), np.append(averages, averages[-1])


def learning_curves(title: str, groups: Sequence[tuple[str, Sequence[Run]]]) -> bytes:
    labels = [textwrap.fill(f"{label} (n={len(runs)})", 60) for label, runs in groups]
    legend_inches = 0.1 + 0.22 * sum(1 + text.count("\n") for text in labels[::2])
    height = 3.9 + legend_inches
    figure = Figure(figsize=(11, height))
    margins = {"left": 0.07, "right": 0.98, "wspace": 0.06}
    margins |= {"top": 1 - 0.4 / height, "bottom": (legend_inches + 0.6) / height}
    by_steps, by_time = figure.subplots(1, 2, sharey=True, gridspec_kw=margins)
    for axes in (by_steps, by_time):
        for index, (_, runs) in enumerate(groups):
            draw_curve(axes, curve(runs, by_time=axes is by_time), _style(index))
        axes.grid(alpha=0.3)
        axes.set_xlim(left=0)
    by_steps.set(xlabel="agent steps", ylabel=f"training score, last {RECENT_GAMES} games")
    by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
    by_time.set(xlabel="minutes of training")
    figure.suptitle(_literal(title))
    texts = list(map(_literal, labels))
    keys = [Line2D([], [], **_style(index)) for index in range(len(groups))]
    figure.legend(keys, texts, loc="lower center", ncols=2, frameon=False)
    return _png(figure)


def draw_curve(axes: Axes, line: Curve, style: dict[str, Any]) -> None:
    """The line breaks where a seed joins or leaves, as the mean's jump there is not learning."""
    for part in np.split(np.arange(len(line.x)), np.flatnonzero(np.diff(line.seeds)) + 1):
        x, width = line.x[part], 1.5 if line.seeds[part[0]] == line.seeds.max() else 0.6
        marker = "o" if x[0] == x[-1] else ""
        axes.plot(x, line.mean[part], linewidth=width, marker=marker, ms=3 * width, **style)
        low, high = line.low[part], line.high[part]
        axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index // len(_COLOURS)]}


def iqm_intervals(aggregates: Sequence[Aggregate]) -> bytes:
    figure = Figure(figsize=(11, 1.1 + 0.42 * len(aggregates)), layout="constrained")
    axes = figure.subplots()
    labels = []
    for row, item in enumerate(aggregates):
        axes.plot(item.iqm, row, "o", color=_COLOURS[0])
        if item.interval:
            axes.plot(item.interval, [row, row], color=_COLOURS[0], linewidth=8, alpha=0.35)
        label = textwrap.shorten(item.label, 60, placeholder=" ...")
        labels.append(f"{row + 1}. {_literal(label)}\nstep {item.step:,}, games: {len(item.games)}")
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set(xlabel="interquartile mean of human-normalised score", ylim=(len(labels) - 0.5, -0.5))
    axes.grid(alpha=0.3, axis="x")
    return _png(figure)


def _literal(text: str) -> str:
    """Matplotlib would typeset what stands between two dollar signs."""
    return text.replace("$", r"\$").encode(errors="replace").decode()


def _png(figure: Figure) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(data, format="png", dpi=100)
    return data.getvalue()
