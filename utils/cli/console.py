"""Lines for the user."""

import errno
import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    _write(sys.stderr, f"warning: {_shortened(text)}")


def fail(text: str) -> None:
    _write(sys.stderr, f"error: {_shortened(text)}")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def command(*flags: str) -> str:
    """Ready to paste, however this program was started."""
    script = Path(sys.argv[0]).name == "main.py"
    return quoted([*(["python", sys.argv[0]] if script else ["qarcade"]), *flags])


def quoted(words: Iterable[str]) -> str:
    """A command line for this system's shell: a POSIX one, or Windows's Command Prompt."""
    if platform.system() == "Windows":
        return " ".join(map(_quoted_for_windows, words))
    return shlex.join(words)


def reopen_closed_streams() -> None:
    """Otherwise the first files that we open would get their numbers, and so their text."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        try:
            os.fstat(number)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))


def _quoted_for_windows(word: str) -> str:
    """`subprocess.list2cmdline` would leave the shell's own characters, such as &, unquoted."""
    if re.fullmatch(r"[\w=.:/\\-]+", word):
        return word
    # Backslashes are doubled where a quote follows, and so is a quote within the word.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # The shell expands %NAME% even within quotes, so each % is escaped outside them.
    return '"' + re.sub(r"(\\*)%", r'\1\1"^%"', word) + '"'


def _shortened(text: str) -> str:
    """One line. A message ends with what to do, so it loses its middle."""
    text = re.sub(r"(?<!\S)(\S{160})\S{40,}(\S{80})", r"\1...\2", " ".join(text.splitlines()))
    return text if len(text) <= 900 else f"{text[:450]} ... {text[-300:]}"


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
