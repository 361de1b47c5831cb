"""Starts a Ray that talks to nothing beyond this machine."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import psutil

from utils.system import machine, signals
from utils.system.ray_cluster import QUIET

_SMALLEST_OBJECT_STORE_BYTES = 80 * 2**20
_EXIT_SECONDS = 10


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
