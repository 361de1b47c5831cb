"""Lines for the user."""

import errno
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    _write(sys.stderr, f"warning: {text}")


def fail(text: str) -> None:
    _write(sys.stderr, "error: " + " ".join(text.splitlines()))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def command(*flags: str) -> str:
    """Ready to paste, however this program was started."""
    script = Path(sys.argv[0]).name == "main.py"
    return shlex.join([*(["python", sys.argv[0]] if script else ["qarcade"]), *flags])


def _write(stream: TextIO, text: str) -> None:
    # A closed terminal or pipe must not end a training run.
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        if error.errno in (errno.EPIPE, errno.EIO):
            # What is left in the buffer would fail again at exit, and change the exit status.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
