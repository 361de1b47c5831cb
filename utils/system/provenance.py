"""Which qarcade this is, and what it is running on."""

import contextlib
import functools
import importlib.metadata
import json
import os
import platform
import subprocess
from pathlib import Path

VERSION = "0.3.0"
COMMIT_VARIABLE = "QARCADE_COMMIT"  # A sweep sends its nodes the code without its history.
IMPORTED = "imported"  # Stands for the device of a run that no device trained.
_ROOT = Path(__file__).resolve().parents[2]


def version_line() -> str:
    return f"qarcade {VERSION}" + (f" ({commit()})" if commit() else "")


@functools.cache
def commit() -> str:
    """Of a clone, or of an install from a git URL. A wheel has none."""
    if COMMIT_VARIABLE in os.environ:
        return os.environ[COMMIT_VARIABLE]
    with contextlib.suppress(OSError, subprocess.SubprocessError, KeyError, ImportError):
        if (_ROOT / ".git").exists():
            describe = ["git", "describe", "--always", "--abbrev=12", "--dirty", "--exclude=*"]
            done = subprocess.run(describe, cwd=_ROOT, capture_output=True, text=True, timeout=10)
            return done.stdout.strip()
        origin = importlib.metadata.distribution("qarcade").read_text("direct_url.json")
        return str(json.loads(origin or "{}")["vcs_info"]["commit_id"][:12])
    return ""


def cpu_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe(command_line: str, device: str) -> dict[str, str]:
    about = {"qarcade": VERSION, "commit": commit(), "command": command_line}
    return about | {"cpu": cpu_name(), "device": device, "system": platform.platform()}
