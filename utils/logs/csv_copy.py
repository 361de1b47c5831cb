"""The CSV copy of a record, which a person may open and save over at any time.

A stamp beside the record describes the CSV as we last left it. While the stamp fits, rows are
added and dropped in place, at a cost that does not depend on the log's length. Otherwise the CSV
is written afresh from the record, and a version that somebody else saved is kept.
"""

import contextlib
import dataclasses
import io
import itertools
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from utils.cli import console
from utils.logs.csv_log import to_csv
from utils.logs.record_file import RecordFile, Row
from utils.system import files

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1000, 2**20
_OUT_OF_DATE = -1


@dataclasses.dataclass
class _Stamp:
    columns: list[str] = dataclasses.field(default_factory=list)
    size: int = -1
    modified_ns: int = 0
    checksum: int = 0
    record_size: int = _OUT_OF_DATE  # The CSV holds the rows of this many bytes of the record.


class CsvCopy:
    """Windows lets nobody write to a file that a spreadsheet has open, so every change may fail
    with a PermissionError. The copy then catches up at a later call."""

    def __init__(self, path: Path, record: RecordFile, columns: Sequence[str]) -> None:
        self.path, self._record = path, record
        self.stamp_file = record.path.with_suffix(".stamp.json")
        self._columns, self._stamp = list(columns), _Stamp()

    def rewind(self, record_size: int) -> None:
        """Drops the rows that the record is about to drop, when it is cut to `record_size`."""
        self._read_stamp()
        stamp = self._stamp
        try:
            self._catch_up()
            size = stamp.size - sum(len(self._text(rows)) for rows in self._batches(record_size))
            checksum = stamp.checksum - self._checksum_from(size)
            os.truncate(self.path, size)
        except PermissionError:
            if stamp.record_size > record_size:
                stamp.record_size = _OUT_OF_DATE
            self._write_stamp()
        else:
            stamp.size, stamp.checksum, stamp.record_size = size, checksum, record_size
            self._stamp_as_left()

    def append(self, rows: list[Row], start: int) -> None:
        """Call once the record has `rows`, from position `start` on."""
        with contextlib.suppress(PermissionError):
            self._catch_up(rows if start == self._stamp.record_size else None)

    def _catch_up(self, missing: list[Row] | None = None) -> None:
        """A caller that has the `missing` rows at hand saves reading them from the record."""
        self.path.open("ab").close()  # While it is locked, fail before doing any work.
        stamp, record_size, as_left = self._stamp, self._record.size(), self._is_as_left()
        fits = as_left and stamp.columns == self._columns and 0 <= stamp.record_size <= record_size
        if not (fits and self._extend([missing] if missing else self._batches(stamp.record_size))):
            self._rewrite(as_left)
        stamp.record_size = record_size
        self._stamp_as_left()

    def _extend(self, batches: Iterable[list[Row]]) -> bool:
        """Returns False if it meets a column that the header lacks."""
        with self.path.open("ab") as file:
            for rows in batches:
                if self._add_columns(rows):
                    return False
                file.write(text := self._text(rows))
                self._stamp.checksum += _checksum(io.BytesIO(text), self._stamp.size)
                self._stamp.size += len(text)
        return True

    def _rewrite(self, as_left: bool) -> None:
        fresh = files.partial_path(self.path.parent)
        try:
            while not self._write_all(fresh):
                pass
            # A CSV that a kill has left behind the record is still ours; anything else is not.
            if not as_left and not _starts_with(fresh, self.path):
                kept = self.path.rename(files.unused_path(self.path.with_suffix(".edited.csv")))
                console.warn(
                    f"{self.path} was saved by another program; that version is now {kept}"
                )
            fresh.replace(self.path)
        finally:
            fresh.unlink(missing_ok=True)
        stamp = self._stamp
        stamp.columns, stamp.size = list(self._columns), self.path.stat().st_size
        stamp.checksum = self._checksum_from(0)

    def _write_all(self, path: Path) -> bool:
        """Returns False, to be called again, if it meets a column that the header lacks."""
        with path.open("wb") as file:
            file.write(self._text([], header=True))
            for rows in self._batches(0):
                if self._add_columns(rows):
                    return False
                file.write(self._text(rows))
        return True

    def _add_columns(self, rows: list[Row]) -> bool:
        """Returns whether `rows` have any new ones."""
        if not set().union(*rows).difference(self._columns):
            return False
        self._columns = list(dict.fromkeys(itertools.chain(self._columns, *rows)))
        return True

    def _batches(self, start: int) -> Iterator[list[Row]]:
        rows = self._record.rows(start)
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            yield batch

    def _text(self, rows: list[Row], header: bool = False) -> bytes:
        return to_csv(self._columns, rows, header).encode(errors="replace")

    def _is_as_left(self) -> bool:
        """Copying a run changes its files' times, and then the checksum decides."""
        found, stamp = self.path.stat(), self._stamp
        return found.st_size == stamp.size and (
            found.st_mtime_ns == stamp.modified_ns or self._checksum_from(0) == stamp.checksum
        )

    def _checksum_from(self, start: int) -> int:
        with self.path.open("rb") as file:
            file.seek(start)
            return _checksum(file, start)

    def _read_stamp(self) -> None:
        """A missing or damaged stamp fits no file."""
        self._stamp = _Stamp()
        with contextlib.suppress(OSError, ValueError, TypeError, RecursionError):
            stamp = _Stamp(**json.loads(self.stamp_file.read_bytes()))
            columns, *numbers = dataclasses.astuple(stamp)
            if all(type(x) is str for x in columns) and all(type(x) is int for x in numbers):
                self._stamp = stamp
                self._columns = list(dict.fromkeys([*self._columns, *columns]))

    def _stamp_as_left(self) -> None:
        self._stamp.modified_ns = self.path.stat().st_mtime_ns
        self._write_stamp()

    def _write_stamp(self) -> None:
        files.write_atomically(self.stamp_file, json.dumps(vars(self._stamp)).encode(), False)


def _checksum(lines: Iterable[bytes], position: int) -> int:
    """A sum over lines, so that the last ones can be subtracted again. Each line's position seeds
    its CRC, so that sorting the rows changes the sum."""
    total = 0
    for line in lines:
        total += zlib.crc32(line, position)
        position += len(line)
    return total


def _starts_with(path: Path, start: Path) -> bool:
    with path.open("rb") as whole, start.open("rb") as part:
        while block := part.read(_BYTES_AT_ONCE):
            if whole.read(len(block)) != block:
                return False
    return True
