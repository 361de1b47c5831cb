"""The report's tables, as rows for the page and for CSV."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from utils.report import groups, plots, statistics
from utils.report.comparisons import Aggregate, Improvement
from utils.report.runs import Run

Row = dict[str, object]


def run_rows(runs: Sequence[Run]) -> list[Row]:
    names, label = groups.varying(runs), groups.labeller(runs)
    return [
        {"run": run.name, "env": run.settings.env, "seed": run.settings.seed}
        | {name: getattr(run.settings, name) for name in names}
        | {
            "state": run.state,
            "step": run.step,
            "score": None if math.isnan(run.final.mean) else run.final.mean,
        }
        | {"scored_at_step": run.final.step, "protocol": run.final.protocol}
        | {"agent": label(run), "games_cut_off": run.final.cut_off, "method": run.recipe.agent}
        for run in runs
    ]


def score_rows(runs: Sequence[Run]) -> list[Row]:
    """One row for each set of seeds, best first, with only the settings that differ."""
    names, label, rows = groups.varying(runs), groups.labeller(runs), []
    for group in groups.score_groups(runs):
        first, scores = group[0], [run.final.mean for run in group]
        low, high = statistics.mean_interval(scores) or (None, None)
        row: Row = {"env": first.settings.env}
        row |= {name: getattr(first.settings, name) for name in names}
        row |= {"step": first.final.step, "seeds": " ".join(str(r.settings.seed) for r in group)}
        row |= {
            "mean": fmean(scores),
            "low": low,
            "high": high,
            "protocol": first.final.protocol,
            "agent": label(first),
            "runs": len(group),
            "games_cut_off": sum(run.final.cut_off for run in group),
            "min": min(scores),
            "max": max(scores),
        }
        rows.append(((first.settings.env, first.final.protocol, -fmean(scores)), row))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def aggregate_rows(aggregates: Sequence[Aggregate]) -> list[Row]:
    return [
        {"row": index, "variant": item.label, "step": item.step, "games": " ".join(item.games)}
        | {"runs": sum(map(len, item.scores)), "iqm": item.iqm}
        | dict(zip(("low", "high"), item.interval or (None, None), strict=True))
        | {"protocol": item.protocol, "median": item.median}
        | dict(
            zip(("median_low", "median_high"), item.median_interval or (None, None), strict=True)
        )
        for index, item in enumerate(aggregates, start=1)
    ]


def improvement_rows(improvements: Sequence[Improvement]) -> list[Row]:
    return [
        {"agent": item.better, "beats": item.worse, "probability": item.probability}
        | dict(zip(("low", "high"), item.interval, strict=True))
        | {"step": item.step, "envs": item.games}
        | {"p_value": item.p_value, "verdict": _verdict(item)}
        for item in improvements
    ]


def _verdict(item: Improvement) -> str:
    if item.p_value is None:
        return f"too few seeds: needs {statistics.seeds_to_compare(item.games)} of each"
    return "better" if item.p_value < statistics.ERROR_RATE else "no clear difference"


def aggregates_for_the_page(aggregates: Sequence[Aggregate]) -> list[Row]:
    rows = []
    for item, row in zip(aggregates, aggregate_rows(aggregates), strict=True):
        seeds, needed = min(map(len, item.scores)), statistics.seeds_for_iqm(len(item.games))
        rows.append(
            {name: row[name] for name in ("row", "variant", "iqm")}
            | {"interval": item.interval or _why_no_interval(seeds, needed), "median": item.median}
            | {"median interval": item.median_interval or _why_no_interval(seeds)}
            | {name: row[name] for name in ("step", "games", "runs", "protocol")}
        )
    return rows


def _why_no_interval(seeds: int, needed: int = statistics.MIN_SCORES) -> str:
    return f"needs {needed} seeds" if seeds < needed else "none: equal scores"


def scores_for_the_page(row: dict[str, Any]) -> Row:
    """A score row, led by the agent's name, which stands for its columns of settings."""
    seeds = f"{row['runs']} (seed{'s' * (row['runs'] != 1)} {str(row['seeds']).replace(' ', ', ')})"
    cut_off = f"; {row['games_cut_off']} episodes were cut off" * bool(row["games_cut_off"])
    interval = _why_no_interval(row["runs"]) if row["low"] is None else (row["low"], row["high"])
    kept = {"agent": row["agent"], "mean": row["mean"], "interval": interval}
    kept |= {name: row[name] for name in ("min", "max", "step")}
    return kept | {"runs": seeds, "protocol": f"{row['protocol']}{cut_off}"}


def curve_rows(env: str, label: str, runs: Sequence[Run]) -> list[Row]:
    line = plots.curve(runs, by_time=False)
    columns = {"step": line.x.round(), "mean": line.mean, "low": line.low, "high": line.high}
    columns |= {"seeds": line.seeds}
    columns |= {"min": np.nanmin(line.by_seed, axis=0), "max": np.nanmax(line.by_seed, axis=0)}
    return [
        {"env": env, "variant": label}
        | {name: None if math.isnan(x) else x for name, x in zip(columns, point, strict=True)}
        for point in np.column_stack(list(columns.values())).tolist()
    ]
