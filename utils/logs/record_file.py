"""A run's own record of a log: one JSON object a line, in the order of their steps."""

import bisect
import itertools
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from utils.logs.formatting import format_rows

Row = dict[str, Any]
_BATCH_BYTES = 2**20


def to_lines(rows: Iterable[Mapping[str, object]]) -> bytes:
    lines: list[str] = []
    for names, alike in itertools.groupby(rows, key=tuple):
        fields = (json.dumps(name).replace("%", "%%") + ":%s" for name in names)
        template = "{" + ",".join(fields) + "}\n"
        lines += map(template.__mod__, format_rows(list(alike), names, _to_json))
    return "".join(lines).encode()


def _to_json(value: object) -> str:
    return repr(value) if type(value) is float and math.isfinite(value) else json.dumps(value)


class RecordFile:
    """Positions in it are counted in bytes."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def size(self) -> int:
        return self.path.stat().st_size

    def rows(self, start: int = 0) -> Iterator[Row]:
        with self.path.open("rb") as file:
            file.seek(start)
            while lines := file.readlines(_BATCH_BYTES):
                yield from _undamaged_rows(lines) or _whole_rows(lines)

    def append(self, rows: Iterable[Row]) -> int:
        """Returns the position of the first new row."""
        with self.path.open("ab") as file:
            start = file.tell()
            file.write(to_lines(rows))
        return start

    def size_up_to(self, step: float) -> int:
        """Where the last row at or before `step` ends. A binary search reads only a few rows."""
        with self.path.open("rb") as file:

            def go_to_line(position: int) -> int:
                """Moves to the first line that starts at or after `position`."""
                file.seek(max(0, position - 1))
                return position and position - 1 + len(file.readline())

            def is_past(position: int) -> bool:
                go_to_line(position)
                first = next(filter(has_step, _whole_rows(file)), None)
                return first is None or first["step"] > step

            return go_to_line(bisect.bisect_left(range(self.size()), True, key=is_past))

    def sync(self) -> None:
        with self.path.open("ab") as file:
            os.fsync(file.fileno())


def has_step(row: Row) -> bool:
    return isinstance(row.get("step"), int | float)


def _undamaged_rows(lines: list[bytes]) -> list[Row]:
    """All of them or none. One call of the parser takes half as long as a call for each line."""
    try:
        rows = json.loads(f"[{b','.join(lines).decode()}]")
    except (ValueError, RecursionError):
        return []
    is_whole = len(rows) == len(lines) and lines[-1].endswith(b"\n")
    return list(rows) if is_whole and set(map(type, rows)) == {dict} else []


def _whole_rows(lines: Iterable[bytes]) -> Iterator[Row]:
    """Skips damaged lines, such as one that a kill has cut short."""
    for line in lines:
        try:
            row = json.loads(line.decode())
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and line.endswith(b"\n"):
            yield row
