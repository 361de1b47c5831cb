"""What the benchmarks share: their folders, and running the real command."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data" / "benchmarks"  # Runs and datasets that a benchmark can go on with.
LAST_RELEASE = "65d3c11"


def command(*flags: str, tree: Path = ROOT) -> list[str]:
    return [sys.executable, str(tree / "main.py"), *flags]


def run(*flags: str, tree: Path = ROOT) -> float:
    """Runs the command line to its end and returns the seconds it took, start-up included."""
    start = time.monotonic()
    subprocess.run(command(*flags, tree=tree), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


@contextlib.contextmanager
def tree_at(commit: str) -> Iterator[Path]:
    """A temporary copy of the code as it was then."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def python_with(name: str, *requirements: str | Path) -> Path:
    """The Python of a virtual environment of its own, into which pip has installed these."""
    python = DATA / "environments" / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
    return python


def sb3(script: str, *arguments: object) -> list[str]:
    """The command for a script in sb3/, which needs Stable-Baselines3 and PyTorch."""
    folder = ROOT / "benchmarks" / "sb3"
    python = python_with("sb3", "-r", folder / "requirements.txt")
    return [str(python), str(folder / f"{script}.py"), *map(str, arguments)]
