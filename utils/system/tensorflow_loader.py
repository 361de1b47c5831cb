"""Imports TensorFlow with the switches that it reads only once, and without its chatter.

Other modules take `tf` and `v1` from here, which import it on first use. So a run can be planned,
and those switches chosen, before the seconds that the import takes; a report never spends them.
"""

import contextlib
import gc
import importlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from utils.cli import console
from utils.system import cuda, machine

_CHATTER = re.compile(
    r"^\s*$|^[IW]\d{4} |absl::InitializeLog|cuInit|cuda_status|Source Location Trace"
    r"|To enable the following instructions|Unable to register cu|no flops stats"
)
_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"


class _ImportedOnUse:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Tools that inspect a module ask for these.
            raise AttributeError(name)
        return getattr(importlib.import_module(self._module), name)


if TYPE_CHECKING:
    import tensorflow as tf
    from tensorflow.compat import v1
else:
    tf, v1 = _ImportedOnUse("tensorflow"), _ImportedOnUse("tensorflow.compat.v1")

__all__ = ["device_name", "load_tensorflow", "tf", "v1", "without_chatter"]


def load_tensorflow(onednn: bool) -> None:
    wanted = str(int(onednn))
    if "tensorflow" not in sys.modules:
        _import_tensorflow(wanted)
    elif os.environ.get(_ONEDNN, "0") != wanted:
        console.warn(
            f"TensorFlow was imported without {_ONEDNN}={wanted}, so this run's speed and last "
            "bits may differ from the command line's"
        )
    if _gpus():  # Their kernels would otherwise vary from run to run.
        tf.config.experimental.enable_op_determinism()


def device_name(threads: int) -> str:
    """Where a session's ops will run, after `load_tensorflow`. Warns if a GPU goes unused."""
    if gpus := _gpus():
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        return f"GPU ({name}), with deterministic ops"
    cpu = f"CPU, {console.count(threads, 'thread')}"
    if not cuda.has_driver():
        return cpu
    if cuda.is_hidden():
        return f"{cpu}, as CUDA_VISIBLE_DEVICES hides the GPU"
    reason = cuda.load_error() if tf.test.is_built_with_cuda() else cuda.NO_SUPPORT
    console.warn(f"there is an NVIDIA driver, but TensorFlow uses no GPU: {reason}")
    return cpu


def _import_tensorflow(onednn: str) -> None:
    os.environ[_ONEDNN] = onednn
    machine.keep_freed_memory()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    # Lets each session size its own thread pool; otherwise the first decides for all.
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")
    with without_chatter(), _without_keras(), _without_garbage_collection():
        tf.config.list_physical_devices("GPU")  # The first search for devices is the noisy one.
    tf.get_logger().setLevel("ERROR")


def _gpus() -> list[Any]:
    return list(tf.config.list_physical_devices("GPU"))


@contextlib.contextmanager
def without_chatter() -> Iterator[None]:
    """Filters what the C++ side writes to standard error; anything unknown is passed on."""
    sys.stderr.flush()
    with tempfile.TemporaryFile() as captured:
        original = os.dup(2)
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
            captured.seek(0)
            lines = captured.read().decode(errors="replace").splitlines(keepends=True)
            sys.stderr.writelines(line for line in lines if not _CHATTER.search(line))


@contextlib.contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow loads Keras if it can, which takes seconds; graph mode needs none of it."""
    hide = "keras" not in sys.modules
    if hide:
        sys.modules["keras"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hide:
            del sys.modules["keras"]


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Searching TensorFlow's new objects for garbage would take a fifth of its import's time.

    In a process that is ours alone they are then exempt for good, which also speeds up the exit.
    In a user's program, that would keep the user's own objects from ever being collected."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if machine.process_is_ours:
            gc.freeze()
        if was_enabled:
            gc.enable()
