"""CSV text: as we write it, and as a spreadsheet may have saved it again."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from settings import show
from utils.logs.formatting import format_rows
from utils.system.files import to_text

_MAX_LINE = 100_000  # The csv module raises on a longer field.


def to_csv(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], header: bool = True
) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows(format_rows(list(rows), columns, _cell))
    return text.getvalue()


def to_spreadsheet(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> bytes:
    """For rows that hold users' text. By default the columns are the first row's."""
    safe = [{name: _as_text(value) for name, value in row.items()} for row in rows]
    return to_csv(columns or list(rows[0]), safe).encode(errors="replace")


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(value, bool):
        return show(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def read_rows(path: Path) -> list[dict[str, str]]:
    """A log's rows, by lower-case column, with plain numbers. A missing file has none."""
    try:
        text = to_text(path.read_bytes()).replace("\0", "")
    except FileNotFoundError:
        return []
    # The header is the first line that has a `step` column; a title may stand above it.
    header = re.search(
        r'(?im)^(?:.*[,;\t|])?[ "]*step[ "]*(?:[,;\t|].*)?$', text.replace("\r", "\n")
    )
    if not header:
        return []
    delimiter = max(",;\t|", key=header[0].count)
    lines = text[header.start() :].splitlines()
    # Each line is read alone, so that a stray quote cannot swallow the rows after it.
    names, *rows = (
        next(csv.reader([line[:_MAX_LINE]], delimiter=delimiter, skipinitialspace=True), [])
        for line in lines
    )
    names = [name.strip().lower() for name in names]
    named = [name for name in names if name]
    cut_short = not text.endswith(("\n", "\r")) and rows and len(rows[-1]) < len(named)
    return [
        {name: _plain(cell, delimiter) for name, cell in zip(names, row, strict=False)}
        for row in (rows[:-1] if cut_short else rows)
        if any(cell.strip() for cell in row)
    ]


def _plain(cell: str, delimiter: str) -> str:
    """Without marks between thousands, and with a point for the decimals."""
    cell = re.sub(r"[\s']", "", cell).replace("\u2212", "-")
    if delimiter == "," and re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell):
        return cell.replace(",", "")
    return cell.replace(".", "").replace(",", ".") if "," in cell else cell


def _cell(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else f"{value:.10g}"
    return int(value) if isinstance(value, bool) else value
