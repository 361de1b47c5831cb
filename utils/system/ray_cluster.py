"""Loads Ray, and joins a cluster that is already up."""

import contextlib
import importlib
import logging
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from settings import UsageError

QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_CONNECT_SECONDS = 5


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
            "sweeps and --ray_address need Ray: pip install ray, or qarcade's [ray] extra"
        ) from None


@contextlib.contextmanager
def joined(ray: Any, address: str) -> Iterator[None]:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            _knock(address)
        ray.init(address=address, **QUIET)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise UsageError(f"cannot join --ray_address={address[:100]}: {error}") from None
    try:
        if signal.getsignal(signal.SIGTERM) is not handler:  # Ray's would exit without a save.
            signal.signal(signal.SIGTERM, handler)
        yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """At a closed or wrong port, such as the dashboard's, Ray would retry for many minutes."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("it is neither HOST:PORT nor auto")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
        return
    import grpc

    # Ray speaks gRPC. A server that does so answers this call, if only with a refusal.
    with grpc.insecure_channel(parts.netloc, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=_CONNECT_SECONDS)
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise ValueError(
                    "that port is not Ray's; give the address that `ray start` prints"
                ) from None
