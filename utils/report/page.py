"""Writes the report's folder: index.html, its figures and tables, and each agent's video."""

import base64
import contextlib
import hashlib
import importlib.resources
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from settings import show
from utils.logs.csv_log import to_spreadsheet
from utils.logs.game_records import RECENT_GAMES
from utils.report import comparisons, groups, plots, published, statistics, tables
from utils.report.runs import Note, Run
from utils.system import files

_FIGURES_ACROSS_GAMES = {"iqm.png": plots.iqm_intervals, "profiles.png": plots.performance_profiles}


def write_report(page: Path, runs: Sequence[Run], notes: Sequence[Note]) -> None:
    folder, outputs, sections, curve_rows = page.parent, dict[str, bytes](), [], []
    for env, same_env in sorted(groups.group_by(runs, groups.axis).items()):
        label = groups.labeller(same_env)
        lines = [
            (label(group[0]), group)
            for group in groups.seed_groups(run for run in same_env if len(run.scores))
        ]
        curve_rows += [row for line in lines for row in tables.curve_rows(env, *line)]
        theirs, unlike = _published_beside(same_env)
        figures = _curve_figures(env, lines, theirs)
        outputs |= figures
        sections.append({
            "env": env,
            "figures": list(map(_inline, figures.values())),
            "published": bool(theirs),
            "unlike_published": unlike,
            "agents": {label(run): run.recipe for run in same_env},
            "scores": list(map(tables.scores_for_the_page, tables.score_rows(same_env))),
            "videos": [(run, link) for run in same_env if (link := _place_video(run, folder))],
        })  # fmt: skip

    aggregates, across = comparisons.aggregates(runs), {}
    if shown := aggregates[: plots.MAX_CURVES]:
        across = {name: draw(shown) for name, draw in _FIGURES_ACROSS_GAMES.items()}
    sheets = {
        "runs.csv": tables.run_rows(runs),
        "scores.csv": tables.score_rows(runs),
        "curves.csv": curve_rows,
        "iqm.csv": tables.aggregate_rows(aggregates),
        "improvement.csv": tables.improvement_rows(comparisons.improvements(runs)),
    }
    outputs |= across | {name: to_spreadsheet(rows) for name, rows in sheets.items() if rows}
    html = _template().render(
        runs=runs,
        notes=groups.group_by(notes, lambda note: note.kind),
        sections=sections,
        sheets={name: rows for name, rows in sheets.items() if rows},
        across={name: _inline(png) for name, png in across.items()},
        aggregates=tables.aggregates_for_the_page(aggregates),
        final_games=RECENT_GAMES,
        min_seeds=statistics.MIN_SCORES,
        credit=published.CREDIT,
    )
    if page.exists():  # An earlier report's comparisons would pass for this one's.
        for name in {*sheets, *_FIGURES_ACROSS_GAMES} - outputs.keys():
            (folder / name).unlink(missing_ok=True)
    for name, data in (outputs | {page.name: html.encode(errors="replace")}).items():
        files.write_atomically(folder / name, data, durable=False)


def _published_beside(runs: Sequence[Run]) -> tuple[dict[str, dict[int, float]], str]:
    """The published curves, or how some run's game differs from theirs."""
    if not (curves := published.curves(runs[0].recipe.rom)):
        return {}, ""
    unlike = max(published.differences(vars(run.settings)) for run in runs)
    return ({} if unlike else curves), unlike


def _curve_figures(
    env: str, lines: Sequence[tuple[str, Sequence[Run]]], theirs: dict[str, dict[int, float]]
) -> dict[str, bytes]:
    figures, slug = {}, re.sub(r"[^A-Za-z0-9-]", "_", env)[:60]
    for start in range(0, len(lines), plots.MAX_CURVES):
        some, name = lines[start : start + plots.MAX_CURVES], _short_hash(f"{env}{start}")
        figures[f"curves-{slug}-{name}.png"] = plots.learning_curves(some, False, theirs)
        figures[f"minutes-{slug}-{name}.png"] = plots.learning_curves(some, True, {})
    return figures


def _place_video(run: Run, folder: Path) -> str | None:
    """Beside the page, so that the folder can be moved or sent. Linked where that is possible."""
    if not run.video:
        return None
    link = f"videos/run-{_short_hash(run.name)}.mp4"
    (folder / link).parent.mkdir(parents=True, exist_ok=True)
    (folder / link).unlink(missing_ok=True)
    try:
        os.link(run.video, folder / link)
    except OSError:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            shutil.copyfile(run.video, folder / link)
    return link if (folder / link).exists() else None


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["cell"] = _cell
    source = importlib.resources.files(__package__).joinpath("page.html").read_text("utf-8")
    return environment.from_string(source)


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:,.2f}" if abs(value) >= 1 else f"{value:.3g}"
    if type(value) is int:
        return f"{value:,}"
    return "" if value is None else show(value)


def _inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]
