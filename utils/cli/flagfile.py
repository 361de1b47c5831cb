"""Reads a --flagfile as editors save it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from settings import UsageError, show
from utils.run_folder.layout import user_path
from utils.system.files import to_text

MAX_BYTES = 2**20
_LINE = re.compile(
    r"(?:--?|[\u2013\u2014])?(?P<name>[A-Za-z][\w-]*)(?:(?:\s*=\s*|\s+)(?P<value>.*))?"
)
_QUOTED = re.compile(r"""(?:"(.*?)"|'(.*?)'|\u201c(.*?)\u201d)\s*(?:#.*)?""")


def read_flagfile(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yields `file:line` and the flag there, as `--name` or `--name=value`."""
    if Path(os.path.realpath(path)) in parents:
        raise UsageError(f"--flagfile: {path} includes itself")
    for number, line in enumerate(re.split(r"\r\n|\r|\n", _decode(path)), start=1):
        place, line = f"{path}:{number}", line.replace("\ufeff", "").strip()
        if not line or line.startswith(("#", "//")):
            continue
        match = _LINE.fullmatch(line)
        if not match:
            raise UsageError(f"{place}: {line[:60]!r} is not --name=value")
        name, value = match["name"], _value(place, match["value"] or "")
        if name == "flagfile":
            beside = path.parent / user_path(value)
            included = beside if beside.exists() else user_path(value)
            yield from read_flagfile(included, (*parents, path.resolve()))
        elif value or re.match(r"[^#]*=", line):
            yield place, f"--{name}={value}"
        else:
            yield place, f"--{name}"


def _value(place: str, text: str) -> str:
    if quoted := _QUOTED.fullmatch(text):
        return next(group for group in quoted.groups() if group is not None)
    text = re.sub(r"(^|\s+)(#.*|\\)$", "", text)
    if re.search(r"(^|\s)--[a-z]", text):
        raise UsageError(f"{place}: put each flag on a line of its own")
    return text


def _decode(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"--flagfile: cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"--flagfile: {path} is larger than the limit of 1 MiB")
    return to_text(data)


def flagfile_line(flag: tuple[str, object]) -> str:
    """As `read_flagfile` reads it back."""
    text = show(flag[1])
    quote = "" if re.fullmatch(r"[\w./:@+,-]*", text) else "'" if '"' in text else '"'
    return f"--{flag[0]}={quote}{text}{quote}"
