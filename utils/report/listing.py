"""One row for each run, from its small files alone, so that a thousand take a moment."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from settings import Settings, UsageError
from utils.cli import console
from utils.logs.csv_log import to_spreadsheet
from utils.report.published import is_of_short_games
from utils.report.recipe import Explain, Recipe
from utils.run_folder.run_search import name_within, run_folders
from utils.system import files
from utils.utility import Utility

Row = dict[str, Any]
COLUMNS = (
    "run", "game", "variant", "preset", "changed", "seed", "state", "step", "score", "scored_by",
    "updated", "age_seconds", "bytes", "folder", "agent",
)  # fmt: skip
_HEADINGS = (
    "Env", "Variant", "Changed", "Seed", "State", "Step", "Score", "Age", "Size", "Run"
)  # fmt: skip
_WIDEST = 48
_SPANS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def rows_under(
    root: Path, explain: Explain, wanted: Callable[[str, Settings], bool]
) -> Iterator[Row]:
    for folder in run_folders(root):
        utility = Utility(folder)
        try:
            record = utility.read_record()
            s = record.settings
            if not wanted(folder.root.name, s):
                continue
            recipe = explain(record)
        except (UsageError, OSError) as error:
            console.warn(f"skipped a run: {error}")
            continue
        status = utility.read_status()
        updated = status.get("time", record.created)
        score = _score(utility, status, s, recipe)
        values = (
            name_within(root, folder), s.env, recipe.variant, s.preset, " ".join(recipe.changes()),
            s.seed, utility.state(status), status.get("step", 0), *score,
            datetime.fromtimestamp(updated, UTC).isoformat(timespec="seconds"),
            max(0, round(time.time() - updated)), _bytes_in(folder.root), str(folder.root),
            recipe.agent,
        )  # fmt: skip
        yield dict(zip(COLUMNS, values, strict=True))


def write(path: Path, rows: Sequence[Row]) -> None:
    if path.suffix.lower() == ".json":
        files.write_json(path, rows)
    else:
        files.write_atomically(path, to_spreadsheet(rows, COLUMNS))


def as_text(rows: Sequence[Row]) -> str:
    """Padded by hand: a table library takes seconds over a thousand rows."""
    agents = {agent: n for n, agent in enumerate(dict.fromkeys(x["agent"] for x in rows), start=1)}
    table = [_HEADINGS, *(_cells(row, agents[row["agent"]]) for row in rows)]
    widths = [min(_WIDEST, max(map(len, column))) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([*lines, "", *(_printable(f"[{n}] {x}") for x, n in agents.items())])


def _cells(row: Row, note: int) -> tuple[str, ...]:
    score = "-" if row["score"] is None else f"{row['score']:,.1f} ({row['scored_by']})"
    unit, seconds = next((span for span in _SPANS if row["age_seconds"] >= span[1]), _SPANS[-1])
    changed = f"{row['preset']} {row['changed']}"
    changed = changed if len(changed) <= _WIDEST else f"{changed[: _WIDEST - 3]}..."
    cells = (
        row["game"], f"{row['variant']} [{note}]", changed, str(row["seed"]),
        row["state"], f"{row['step']:,}", score, f"{row['age_seconds'] // seconds}{unit}",
        f"{row['bytes'] / 1e6:,.1f} MB", row["run"],
    )  # fmt: skip
    return tuple(map(_printable, cells))


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)


def _score(
    utility: Utility, status: dict[str, Any], s: Settings, recipe: Recipe
) -> tuple[float | None, str]:
    """The evaluation of its last weights, or else its recent training games."""
    with contextlib.suppress(UsageError, OSError, AttributeError, KeyError, TypeError, ValueError):
        found = utility.read_evaluation()
        if found["step"] == status["step"]:
            cut_short = is_of_short_games(found, s, bool(recipe.rom))
            return float(found["mean"]), "cut short" if cut_short else "evaluation"
    return status.get("score"), "training"


def _bytes_in(folder: Path | str) -> int:
    total = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:  # A trainer may be pruning.
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                total += _bytes_in(entry.path)
            else:
                total += entry.stat(follow_symlinks=False).st_size
    return total
