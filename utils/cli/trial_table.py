"""A sweep's trials: a live table on a terminal, a line for each change on a pipe."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from utils.cli import console

_PLAIN_LINE_SECONDS, _REDRAW_SECONDS = 60.0, 1.0
_HEADINGS = ("Trial", "State", "Step", "Score")
_UNLIMITED_WIDTH = 10_000
_LEAST_URGENT_LAST = ("failed", "waiting", "stopped", "done")


class Row(NamedTuple):
    label: str
    state: str
    step: int
    steps: int
    score: float | None
    error: str
    cut_short: bool = False

    def cells(self) -> list[str]:
        score = "-" if self.score is None else f"{self.score:.1f}"
        score += " (cut short)" * self.cut_short
        return [self.label, self.state, f"{self.step:,}/{self.steps:,}", score]


class TrialTable:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        on_terminal = enabled and sys.stdout.isatty()
        self._live = Live(auto_refresh=False, transient=True) if on_terminal else None
        self._states: dict[str, str] = {}
        self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, rows: Sequence[Row]) -> None:
        period = _REDRAW_SECONDS if self._live else _PLAIN_LINE_SECONDS
        if due := time.monotonic() - self._shown_at >= period:
            self._shown_at = time.monotonic()
        if self._live and due:
            self._live.update(_screenful(rows, self._live.console.height), refresh=True)
        elif self._enabled and not self._live:
            for row in rows:
                changed = self._states.setdefault(row.label, row.state) != row.state
                self._states[row.label] = row.state
                if changed or (due and row.state == "training"):
                    after = f", after: {row.error}" if row.error and row.state == "waiting" else ""
                    console.say("{}: {}, step {}, score {}".format(*row.cells()) + after)


def print_trials(rows: Sequence[Row]) -> None:
    print_table(_HEADINGS, (row.cells() for row in rows))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    plain = Console(width=_UNLIMITED_WIDTH, color_system=None)
    with plain.capture() as captured:
        plain.print(_table(headings, rows))
    for line in captured.get().splitlines():
        console.say(line.rstrip())


def _screenful(rows: Sequence[Row], height: int) -> Table:
    counts, room = Counter(row.state for row in rows), max(1, height - 4)
    if len(rows) > room:
        rank = {state: index for index, state in enumerate(_LEAST_URGENT_LAST)}
        rows = sorted(rows, key=lambda row: rank.get(row.state, -1))[:room]
    table = _table(_HEADINGS, (row.cells() for row in rows))
    table.caption = ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
    return table


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(*headings, box=None, pad_edge=False, caption_justify="left")
    for row in rows:
        table.add_row(*map(Text, row))  # Text, so that brackets in a label are not markup.
    return table
