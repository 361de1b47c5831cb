"""The report's tables, as rows for the page and for CSV."""

import statistics
from collections.abc import Sequence

from settings import show
from utils.logs.csv_log import to_csv
from utils.report import groups, plots
from utils.report.runs import Run
from utils.report.statistics import mean_interval

Row = dict[str, object]


def run_rows(runs: Sequence[Run]) -> list[Row]:
    names = groups.varying(runs)
    return [
        {"run": run.name, "env": run.settings.env, "seed": run.settings.seed}
        | {name: getattr(run.settings, name) for name in names}
        | {"state": run.state, "step": run.step, "score": run.final_score}
        | {"scored_at_step": run.scored_step, "protocol": run.protocol}
        for run in runs
    ]


def score_rows(runs: Sequence[Run]) -> list[Row]:
    """One row for each set of seeds, best first, with only the settings that differ."""
    names, rows = groups.varying(runs), []
    for group in groups.score_groups(runs):
        first, scores = group[0], [run.final_score or 0.0 for run in group]
        low, high = mean_interval(scores) or (None, None)
        row: Row = {"env": first.settings.env}
        row |= {name: getattr(first.settings, name) for name in names}
        row |= {"step": first.scored_step, "seeds": " ".join(str(r.settings.seed) for r in group)}
        row |= {
            "mean": statistics.fmean(scores),
            "low": low,
            "high": high,
            "protocol": first.protocol,
        }
        rows.append(((first.settings.env, first.protocol, -statistics.fmean(scores)), row))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def aggregate_rows(aggregates: Sequence[groups.Aggregate]) -> list[Row]:
    return [
        {"row": index, "variant": item.label, "step": item.step, "games": " ".join(item.games)}
        | {"runs": item.runs, "iqm": item.iqm}
        | dict(zip(("low", "high"), item.interval or (None, None), strict=True))
        | {"protocol": item.protocol}
        for index, item in enumerate(aggregates, start=1)
    ]


def curve_rows(env: str, label: str, runs: Sequence[Run]) -> list[Row]:
    line = plots.curve(runs, by_time=False)
    columns = zip(line.x.round(), line.mean, line.low, line.high, line.seeds, strict=True)
    names = ("step", "mean", "low", "high", "seeds")
    return [
        {"env": env, "variant": label} | dict(zip(names, map(float, point), strict=True))
        for point in columns
    ]


def spreadsheet(rows: Sequence[Row]) -> bytes:
    safe = [{name: _as_text(value) for name, value in row.items()} for row in rows]
    return to_csv(list(rows[0]), safe).encode(errors="replace")


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(value, bool):
        return show(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
