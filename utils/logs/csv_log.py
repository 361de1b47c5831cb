"""CSV logs that grow a row at a time and can be rewound to a step."""

import csv
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from utils.cli import console
from utils.system import files


class CsvLog:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, list(columns)

    def rewind(self, step: int) -> None:
        """Drops the rows after `step`, and a row that a kill cut short."""
        rows = read_rows(self._path)
        kept = [row for row in rows if row.get("step", "").isdigit()]
        if len(kept) < len(rows):
            backup = files.unused_path(self._path.with_suffix(".unreadable.csv"))
            files.write_atomically(backup, self._path.read_bytes())
            console.warn(f"{self._path} has rows with no step; the file as it was is now {backup}")
        kept = [row for row in kept if int(row["step"]) <= step]
        files.write_atomically(self._path, to_csv(self._columns, kept).encode())

    def append(self, row: Mapping[str, object]) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.write(to_csv(self._columns, [row], header=not file.tell()).encode())

    def sync(self) -> None:
        with self._path.open("ab") as file:
            os.fsync(file.fileno())


def to_csv(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], header: bool = True
) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def read_rows(path: Path) -> list[dict[str, str]]:
    """Whole rows only, so it is safe on a file that is being written. A missing file has none."""
    try:
        text = path.read_bytes().decode("utf-8-sig", errors="replace").replace("\0", "")
    except FileNotFoundError:
        return []
    lines = text.splitlines(keepends=True)
    if lines and not lines[-1].endswith(("\n", "\r")):
        lines.pop()
    delimiter = max(",;\t", key=lines[0].count) if lines else ","
    return list(csv.DictReader(lines, delimiter=delimiter, restval="", quoting=csv.QUOTE_NONE))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else f"{value:.10g}"
    return int(value) if isinstance(value, bool) else value
