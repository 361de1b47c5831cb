"""A log that grows a row at a time and can be rewound to a step.

It is two files. The record, in JSON lines, is the run's own, and all that qarcade reads. The CSV
is output, for people. If someone has saved over it, their version is kept under another name, and
the CSV is written afresh from the record.
"""

import contextlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from utils.cli import console
from utils.logs.csv_log import read_rows, to_csv
from utils.system import files

Row = dict[str, Any]


class RunLog:
    def __init__(self, csv_file: Path, records: Path, columns: Sequence[str]) -> None:
        self._csv, self._columns = csv_file, list(columns)
        self._record = records / f"{csv_file.stem}.jsonl"
        self._csv_as_left: tuple[int, int] | None = None
        self._ours = b""  # Text that the CSV may still hold, from before a rewind.

    def rows(self) -> list[Row]:
        """Safe beside a writer. A run from before there were records has only its CSV."""
        try:
            lines = self._record.read_bytes().splitlines()
        except FileNotFoundError:
            wanted = self._columns.__contains__ if self._columns else bool
            found = read_rows(self._csv)
            return [{name: _number(row[name]) for name in filter(wanted, row)} for row in found]
        rows = []
        for line in lines:
            with contextlib.suppress(ValueError, RecursionError):  # A kill can cut a line short.
                rows.append(json.loads(line))
        return [row for row in rows if isinstance(row, dict)]

    def columns(self) -> dict[str, list[Any]]:
        rows = self.rows()
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}

    def rewind(self, step: float = math.inf) -> None:
        """Drops the rows after `step`. Call it before the first `append`."""
        rows = self.rows()
        self._ours = self._as_csv(rows)
        kept = [r for r in rows if isinstance(r.get("step"), int | float) and r["step"] <= step]
        self._keep_edited_csv()
        files.write_atomically(self._record, b"".join(map(_line, kept)))
        self._write_csv(kept)

    def append(self, row: Mapping[str, object]) -> None:
        with self._record.open("ab") as file:
            file.write(_line(row))
        if new_columns := [name for name in row if name not in self._columns]:
            self._ours = self._as_csv(self.rows()[:-1])
            self._columns += new_columns
        # Windows lets nobody write to a file that a spreadsheet has open. It catches up later.
        with contextlib.suppress(PermissionError):
            as_left, self._csv_as_left = self._csv_as_left, None
            if as_left != self._csv_signature() or not as_left or new_columns:
                self._keep_edited_csv()
                self._write_csv(self.rows())
                return
            with self._csv.open("ab") as file:
                file.write(to_csv(self._columns, [row], header=False).encode())
            self._csv_as_left = self._csv_signature()

    def sync(self) -> None:
        with self._record.open("ab") as file:
            os.fsync(file.fileno())

    def _keep_edited_csv(self) -> None:
        """A CSV that a kill has left behind the record is still ours; anything else is not."""
        text = self._csv.read_bytes() if self._csv.exists() else b""
        if not self._ours.startswith(text) and not self._as_csv(self.rows()).startswith(text):
            copy = files.unused_path(self._csv.with_suffix(".edited.csv"))
            files.write_atomically(copy, text)
            console.warn(f"{self._csv} was saved by another program; that version is now {copy}")
            self._ours = text

    def _write_csv(self, rows: list[Row]) -> None:
        with contextlib.suppress(PermissionError):
            files.write_atomically(self._csv, self._as_csv(rows), durable=False)
            self._csv_as_left, self._ours = self._csv_signature(), b""

    def _as_csv(self, rows: list[Row]) -> bytes:
        self._columns = list(dict.fromkeys([*self._columns, *(n for row in rows for n in row)]))
        return to_csv(self._columns, rows).encode(errors="replace")

    def _csv_signature(self) -> tuple[int, int] | None:
        with contextlib.suppress(FileNotFoundError):
            found = self._csv.stat()
            return found.st_size, found.st_mtime_ns
        return None


def _line(row: Mapping[str, object]) -> bytes:
    return json.dumps(row, separators=(",", ":")).encode() + b"\n"


def _number(cell: str) -> object:
    try:
        return float(cell)
    except ValueError:
        return None
