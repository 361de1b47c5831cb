"""The report's figures, as PNG bytes."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from utils.cli import console
from utils.logs.game_records import RECENT_GAMES
from utils.report.comparisons import Aggregate
from utils.report.runs import Run
from utils.report.statistics import MIN_SCORES, mean_interval, performance_profile

_POINTS, _WIDTH = 200, 5.4
_COLOURS = matplotlib.color_sequences["tab10"]
_DASHES = ("-", "--", ":", "-.")
MAX_CURVES = len(_COLOURS) * len(_DASHES)


@dataclass(frozen=True)
class Curve:
    """The running average score of each seed, and their mean. NaN stands where there is none."""

    x: np.ndarray
    by_seed: np.ndarray
    mean: np.ndarray
    low: np.ndarray  # The mean's 95% interval at each x.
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
    low, high = np.transpose([mean_interval(x[np.isfinite(x)]) or (np.nan,) * 2 for x in values.T])
    return Curve(grid[seeds > 0], values, np.nanmean(values, axis=0), low, high, seeds[seeds > 0])


def _points(run: Run, by_time: bool) -> tuple[np.ndarray, np.ndarray]:
    averages = running_average(run.scores)
    if by_time:
        return run.seconds / 60, averages
    # The average stands until the run's last step, so seeds with one budget end together.
    return np.append(run.steps, max(run.step, run.steps[-1])), np.append(averages, averages[-1])


def learning_curves(
    groups: Sequence[tuple[str, Sequence[Run]]],
    by_time: bool,
    published: Mapping[str, Mapping[int, float]],
) -> bytes:
    """The `published` curves go on to their first point past the longest run."""
    labels = [f"{label}, {console.count(len(runs), 'seed')}" for label, runs in groups]
    styles = [_style(index) for index in range(len(groups))]
    figure, axes = _panel(len(groups) + len(published), labels)
    for style, (_, runs) in zip(styles, groups, strict=True):
        draw_curve(axes, curve(runs, by_time), style)
    longest = max(run.step for _, runs in groups for run in runs)
    for (agent, points), marker in zip(published.items(), itertools.cycle("os^vDx")):
        steps = list(points)[: np.searchsorted(list(points), longest) + 1]
        labels.append(f"Dopamine's {agent}")
        styles.append({"color": "0.45", "marker": marker, "ms": 4, "linewidth": 0.7})
        axes.plot(steps, [points[step] for step in steps], **styles[-1])
    axes.set_xlim(left=0)
    axes.set_ylabel(f"training score, last {RECENT_GAMES} episodes")
    axes.set_xlabel("minutes of training" if by_time else "agent steps")
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _with_legend(figure, labels, styles)


def performance_profiles(aggregates: Sequence[Aggregate]) -> bytes:
    labels = [f"{row}. {item.label}" for row, item in enumerate(aggregates, start=1)]
    styles = [_style(index) for index in range(len(aggregates))]
    figure, axes = _panel(len(labels), labels)
    scores = np.concatenate([seeds for item in aggregates for seeds in item.scores])
    levels = np.linspace(min(0, scores.min()) - 0.02, np.clip(scores.max() * 1.05, 1, 8), 400)
    for item, style in zip(aggregates, styles, strict=True):
        axes.plot(levels, performance_profile(item.scores, levels), **style)
    axes.set(xlabel="human-normalised score", ylabel="share of runs above it", ylim=(-0.02, 1.02))
    return _with_legend(figure, labels, styles)


def _panel(legend_entries: int, labels: Sequence[str]) -> tuple[Figure, Axes]:
    """Narrow enough to be read on a phone, with room for a legend below."""
    lines = legend_entries + sum(_wrapped(label).count("\n") for label in labels)
    legend = 0.15 + 0.2 * lines
    height = 3.6 + legend
    margins = {"left": 0.15, "right": 0.97, "top": 1 - 0.1 / height}
    figure = Figure(figsize=(_WIDTH, height))
    axes = figure.subplots(gridspec_kw=margins | {"bottom": (legend + 0.5) / height})
    axes.grid(alpha=0.3)
    return figure, axes


def _with_legend(figure: Figure, labels: Sequence[str], styles: Sequence[dict[str, Any]]) -> bytes:
    keys, texts = [Line2D([], [], **style) for style in styles], list(map(_wrapped, labels))
    figure.legend(keys, texts, loc="lower left", frameon=False, fontsize=9)
    return _png(figure)


def _wrapped(label: str) -> str:
    return _literal(textwrap.fill(label, 62, max_lines=4))


def draw_curve(axes: Axes, line: Curve, style: dict[str, Any]) -> None:
    """The line breaks where a seed joins or leaves, as the mean's jump there is not learning.

    Seeds too few for an interval are drawn one by one: a band of their range would pass for one."""
    if (few := (line.seeds > 1) & (line.seeds < MIN_SCORES)).any():
        seeds = [np.column_stack([line.x, np.where(few, y, np.nan)]) for y in line.by_seed]
        axes.add_collection(LineCollection(seeds, linewidth=0.6, alpha=0.35, **style))
    for part in np.split(np.arange(len(line.x)), np.flatnonzero(np.diff(line.seeds)) + 1):
        x, width = line.x[part], 1.5 if line.seeds[part[0]] == line.seeds.max() else 0.6
        marker = "o" if x[0] == x[-1] else ""
        axes.plot(x, line.mean[part], linewidth=width, marker=marker, ms=3 * width, **style)
    if np.isfinite(line.low).any():
        axes.fill_between(line.x, line.low, line.high, color=style["color"], alpha=0.18, lw=0)


def _style(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[index // len(_COLOURS)]}


def iqm_intervals(aggregates: Sequence[Aggregate]) -> bytes:
    figure = Figure(figsize=(_WIDTH, 1.1 + 0.42 * len(aggregates)), layout="constrained")
    axes = figure.subplots()
    labels = []
    for row, item in enumerate(aggregates):
        axes.plot(item.iqm, row, "o", color=_COLOURS[0], mfc="auto" if item.interval else "none")
        if item.interval:
            axes.hlines(row, *item.interval, color=_COLOURS[0], linewidth=8, alpha=0.35)
        label = textwrap.shorten(item.label, 30, placeholder=" ...")
        labels.append(f"{row + 1}. {_literal(label)}\nstep {item.step:,}, games: {len(item.games)}")
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set(xlabel="interquartile mean (hollow: no interval)", ylim=(len(labels) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)
    axes.grid(alpha=0.3, axis="x")
    return _png(figure)


def _literal(text: str) -> str:
    """Matplotlib would typeset what stands between two dollar signs."""
    return text.replace("$", r"\$").encode(errors="replace").decode()


def _png(figure: Figure) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(data, format="png", dpi=100, pil_kwargs={"compress_level": 3})
    return data.getvalue()
