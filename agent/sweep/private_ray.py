"""Loads Ray, and starts one that talks to nothing beyond this machine."""

import contextlib
import importlib
import logging
import os
from collections.abc import Iterator
from typing import Any
from unittest import mock

import psutil

from settings import UsageError
from utils.system import machine, signals

QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_SMALLEST_OBJECT_STORE_BYTES = 80 * 2**20
_EXIT_SECONDS = 10


def load_ray(loopback: bool) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if loopback:
        # Despite its name it holds everywhere: without it Ray swaps 127.0.0.1 for the LAN address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # At Ray's usual 15, any other busy program all but stops the trials.
        os.environ.setdefault("RAY_worker_niceness", "0")
    try:
        return importlib.import_module("ray")
    except ImportError:
        raise UsageError(
            "--mode=sweep needs Ray: pip install ray, or qarcade's [ray] extra"
        ) from None


def without_api_server() -> contextlib.AbstractContextManager[Any]:
    """Even with the dashboard and usage reports off, Ray starts their server, which asks cloud
    metadata addresses where it is. Ray has no switch for that, and a sweep needs none of it."""
    return mock.patch("ray._private.node.Node.start_api_server")


@contextlib.contextmanager
def private_ray(ray: Any) -> Iterator[None]:
    others = set(psutil.Process().children(recursive=True))
    try:
        # Ray's processes inherit the block, and so outlast a group signal while trials save.
        with without_api_server(), signals.blocked("SIGTERM", "SIGHUP"):
            ray.init(
                address="local",
                num_cpus=machine.cpu_count(),
                object_store_memory=_SMALLEST_OBJECT_STORE_BYTES,
                include_dashboard=False,
                _memory=machine.available_memory(),
                _node_ip_address="127.0.0.1",
                **QUIET,
            )
        yield
    finally:
        ours = set(psutil.Process().children(recursive=True)) - others
        ray.shutdown()
        for process in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(list(ours), _EXIT_SECONDS)
