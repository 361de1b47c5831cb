"""What runs on a Ray node. It is sent there by value, so it imports only the standard library,
and `parcel`, which is sent with it."""

import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from utils.system.parcel import MODULES_VARIABLE, Parcel

_LIBRARIES = ("tensorflow", "ale_py", "gymnasium", "cv2")
_WARNING, _MAX_WARNINGS = "warning: ", 100
_START = (
    "import os, sys; sys.path[:0] = sys.argv.pop(1).split(os.pathsep); "
    "from agent.sweep import trial; sys.exit(trial.main())"
)


def find_problem(marker: str) -> str | None:
    """Why this node could not train into the folder that holds `marker`."""
    folder = Path(marker).parent
    if not os.path.exists(marker):
        return f"cannot see {folder}; mount --data_dir at that path on every node"
    if not os.access(folder, os.W_OK):
        return f"cannot write to {folder}"
    if missing := [name for name in _LIBRARIES if not importlib.util.find_spec(name)]:
        return f"lacks {', '.join(missing)}; install qarcade's requirements there"
    return None


class Runner:
    """Holds a trial's resources. The trial gets a fresh process, since TensorFlow sizes its
    threads only once, and that process outlives a dead worker long enough to save."""

    def __init__(self, code: Parcel, job: str, environment: dict[str, str]) -> None:
        self._code = tempfile.TemporaryDirectory(prefix="qarcade-")
        folders, home = code.unpack(self._code.name)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, os.pathsep.join(folders), job],
            cwd=code.current_folder if os.path.isdir(code.current_folder) else None,
            env=os.environ | environment | {MODULES_VARIABLE: home},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )

    def started(self) -> None:
        """Answers as soon as Ray has found room for the trial."""

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def wait(self) -> tuple[str | None, list[str]]:
        """The error, if the trial did not finish, and its warnings."""
        assert self._process.stderr
        error, warnings = "", list[str]()
        for raw in self._process.stderr:
            line = raw.decode(errors="replace").strip()[:1000]
            if not line.startswith(_WARNING):
                error = line.removeprefix("error: ") or error
            elif (text := line.removeprefix(_WARNING)) not in warnings:
                warnings = [*warnings, text][:_MAX_WARNINGS]
        status = self._process.wait()
        self._code.cleanup()
        if status < 0:
            return f"its process was killed: {signal.strsignal(-status)}", warnings
        return (error or f"its process ended with status {status}") if status else None, warnings
