"""A log that grows by rows and can be rewound to a step.

It is two files. The record, in JSON lines, is the run's own, and all that qarcade reads. The CSV
is output, for people.
"""

import math
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from utils.logs.csv_copy import CsvCopy
from utils.logs.csv_log import read_rows
from utils.logs.record_file import RecordFile, Row, has_step, to_lines
from utils.system import files

_WRITE_SECONDS = 0.25


class RunLog:
    def __init__(self, csv_file: Path, records: Path, columns: Sequence[str]) -> None:
        self._columns = columns
        self._record = RecordFile(records / f"{csv_file.stem}.jsonl")
        self._csv = CsvCopy(csv_file, self._record, columns)
        self._waiting: list[Row] = []
        self._written_at = -math.inf

    def rows(self) -> list[Row]:
        """Safe beside a writer. Where the record is missing, the CSV stands in for it."""
        try:
            return list(self._record.rows())
        except FileNotFoundError:
            wanted = self._columns.__contains__ if self._columns else bool
            found = read_rows(self._csv.path)
            return [{name: _number(row[name]) for name in filter(wanted, row)} for row in found]

    def columns(self) -> dict[str, list[Any]]:
        rows = self.rows()
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}

    def rewind(self, step: float = math.inf) -> None:
        """Drops the rows after `step`. Call it before adding any."""
        if not self._record.path.exists():
            rows = list(filter(has_step, self.rows()))
            if step < math.inf:  # A spreadsheet may have sorted them by another column.
                rows.sort(key=lambda row: row["step"])
            self._csv.stamp_file.unlink(missing_ok=True)
            files.write_atomically(self._record.path, to_lines(rows))
        for path in (self._record.path, self._csv.path):
            _make_private(path)
        size = self._record.size_up_to(step)
        self._csv.rewind(size)  # First, since a CSV with rows that the record lacks looks edited.
        os.truncate(self._record.path, size)

    def append(self, row: Mapping[str, object]) -> None:
        """Writes the row at once."""
        self._waiting.append(dict(row))
        self.flush()

    def extend(self, rows: Sequence[Row]) -> None:
        """Writes at most a few times a second, so call it regularly, even with no rows."""
        self._waiting += rows
        if time.monotonic() - self._written_at >= _WRITE_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            rows, self._waiting, self._written_at = self._waiting, [], time.monotonic()
            self._csv.append(rows, self._record.append(rows))

    def sync(self) -> None:
        self.flush()
        self._record.sync()


def _make_private(path: Path) -> None:
    """Logs are changed in place, so a link or a read-only file is first replaced by a copy."""
    if not path.exists():
        path.unlink(missing_ok=True)  # It may be a link to nothing.
    elif path.is_symlink() or path.stat().st_nlink > 1 or not os.access(path, os.W_OK):
        copy = files.partial_path(path.parent)
        try:
            shutil.copyfile(path, copy)
            copy.replace(path)
        finally:
            copy.unlink(missing_ok=True)


def _number(cell: str) -> object:
    try:
        return float(cell)
    except ValueError:
        return None
