"""The report's tables, as rows for the page and for CSV."""

import math
import statistics
from collections.abc import Sequence

from utils.report import groups, plots
from utils.report.comparisons import Aggregate, Improvement
from utils.report.runs import Run
from utils.report.statistics import mean_interval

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
        | {"agent": label(run), "games_cut_off": run.final.cut_off}
        for run in runs
    ]


def score_rows(runs: Sequence[Run]) -> list[Row]:
    """One row for each set of seeds, best first, with only the settings that differ."""
    names, label, rows = groups.varying(runs), groups.labeller(runs), []
    for group in groups.score_groups(runs):
        first, scores = group[0], [run.final.mean for run in group]
        low, high = mean_interval(scores) or (None, None)
        row: Row = {"env": first.settings.env}
        row |= {name: getattr(first.settings, name) for name in names}
        row |= {"step": first.final.step, "seeds": " ".join(str(r.settings.seed) for r in group)}
        row |= {
            "mean": statistics.fmean(scores),
            "low": low,
            "high": high,
            "protocol": first.final.protocol,
            "agent": label(first),
            "runs": len(group),
            "games_cut_off": sum(run.final.cut_off for run in group),
        }
        rows.append(((first.settings.env, first.final.protocol, -statistics.fmean(scores)), row))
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
        | dict(zip(("low", "high"), item.interval or (None, None), strict=True))
        | {"step": item.step, "envs": item.games}
        for item in improvements
    ]


def for_the_page(row: Row) -> Row:
    """A score row, led by the agent's name, which stands for its columns of settings."""
    seeds = f"{row['runs']} (seed{'s' * (row['runs'] != 1)} {str(row['seeds']).replace(' ', ', ')})"
    cut_off = f"; {row['games_cut_off']} games were cut off" * bool(row["games_cut_off"])
    kept = {name: row[name] for name in ("agent", "mean", "low", "high", "step")}
    return kept | {"runs": seeds, "protocol": f"{row['protocol']}{cut_off}"}


def curve_rows(env: str, label: str, runs: Sequence[Run]) -> list[Row]:
    line = plots.curve(runs, by_time=False)
    columns = zip(line.x.round(), line.mean, line.low, line.high, line.seeds, strict=True)
    names = ("step", "mean", "low", "high", "seeds")
    return [
        {"env": env, "variant": label} | dict(zip(names, map(float, point), strict=True))
        for point in columns
    ]
