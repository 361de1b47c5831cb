"""Why TensorFlow sees no GPU on a machine that has an NVIDIA driver."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

NO_SUPPORT = "this build of it has no CUDA support; on Windows, it needs WSL2"
_INSTALL = "install CUDA's libraries with pip install -r requirements-gpu.txt, or the extra [gpu]"
_SEARCH = (
    "import sys; sys.modules['keras'] = None; import tensorflow as tf; "
    "tf.config.list_physical_devices('GPU')"
)
# The names of libraries that fail to load are logged only at this verbosity.
_VERBOSE = {"TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "dso_loader=1"}
_LIBRARY = re.compile(r"Could not load dynamic library '(.+?)'; dlerror: ([^;\n]*)")
_LIBRARIES_FAILED = re.compile(
    r"Cannot dlopen some GPU libraries|Error loading CUDA libraries|Could not find cuda drivers"
)
_DRIVER_FAILED = re.compile(
    r"(?:failed call to cuInit: |Ignoring visible gpu device |kernel version \S+ does not match "
    r"DSO version|kernel driver does not appear to be running).*"
)


def has_driver() -> bool:
    """WSL2 and Windows have the driver's tool, but not its folder."""
    return Path("/proc/driver/nvidia").exists() or bool(shutil.which("nvidia-smi"))


def is_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


@functools.cache
def load_error() -> str:
    """TensorFlow logs the reason once, at a level that we hide, and perhaps before our code ran.
    So a new process repeats its search for devices, with the log turned up."""
    try:
        log = subprocess.run(
            [sys.executable, "-P", "-c", _SEARCH],
            env=os.environ | _VERBOSE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=False,
        ).stderr
    except (OSError, subprocess.TimeoutExpired):
        log = b""
    return reason_in(log.decode(errors="replace"))


def reason_in(log: str) -> str:
    reasons = _DRIVER_FAILED.findall(log)
    if errors := dict(_LIBRARY.findall(log)):
        reasons.append(f"it cannot load {', '.join(errors)} ({next(iter(errors.values()))})")
    if failed := _LIBRARIES_FAILED.search(log):
        reasons += [_INSTALL] if errors else [failed[0], _INSTALL]
    return "; ".join(dict.fromkeys(reasons)) or "it gives no reason; see if nvidia-smi lists one"
