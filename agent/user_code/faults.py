"""One line for an error in the user's own code: what it was, and where."""

import inspect
import os
import sysconfig
import traceback
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[2]
_OURS = (
    *(f"{_ROOT / name}{os.sep}" for name in ("agent", "utils")),
    *(str(_ROOT / f"{name}.py") for name in ("main", "qarcade", "settings")),
)
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def explain(error: BaseException) -> str:
    """Names the last line of the user's code that ran, or else the last that is not ours."""
    frames = traceback.extract_tb(error.__traceback__)
    others = [f for f in frames if not f.filename.startswith((*_OURS, "<frozen"))]
    users = [frame for frame in others if not frame.filename.startswith(_LIBRARIES)] or others
    place = f" ({users[-1].filename}, line {users[-1].lineno})" if users else ""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({'' if error.code is None else repr(error.code)}){place}"
    return f"{type(error).__name__}: {error}{place}"


def is_users(error: BaseException) -> bool:
    """Whether it was raised in or below code of the user's."""
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return not all(is_library(file) or not os.path.isfile(file) for file in files)


def is_library(file: str) -> bool:
    """Whether it is Python's, an installed package's or ours, and so not the user's."""
    return file.startswith((*_LIBRARIES, *_OURS))


def place_of(method: Any) -> str:
    code = getattr(inspect.unwrap(method), "__code__", None)
    return f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
