"""A run's envs on the machines of a Ray cluster: each actor holds some of the usual workers."""

import contextlib
import functools
import math
import pickle
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.envs import making, watchdog
from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.factory import env_spec
from agent.envs.fingerprint import Fingerprint
from agent.envs.group import step_record
from agent.envs.worker_process import CLOSING_SECONDS
from agent.envs.workers import Arguments, Spread, WorkerKilled, Workers, split
from agent.user_code import sending
from agent.user_code.faults import explain
from settings import RunError, UsageError
from utils.cli import console
from utils.system import parcel, ray_cluster

_SECONDS_FOR_LATE_ACTORS = 15


class EnvsLost(RunError):
    """Through no fault of theirs. The run can go on from its last checkpoint, with new ones."""


class EnvCluster:
    def __init__(self, ray: Any) -> None:
        ray.cloudpickle.register_pickle_by_value(parcel)
        self.ray, self._host = ray, ray.remote(parcel.Host)
        self._parcel = sending.pack()

    def cpus(self) -> int:
        return max(1, int(self.ray.cluster_resources().get("CPU", 0)))

    def start_hosts(self, count: int) -> list[Any]:
        """Up to `count` of one CPU each: those that Ray finds room for, but at least one."""
        options = dict(num_cpus=1, max_concurrency=2, scheduling_strategy="SPREAD")
        hosts = [self._host.options(**options).remote() for _ in range(count)]
        unpacked, ready = [host.unpack.remote(self._parcel).future() for host in hosts], []
        try:
            with watchdog.Waiting(lambda: "the wait for a free CPU on Ray", watchdog.STEP_SECONDS):
                while not any(future.done() for future in unpacked):
                    time.sleep(0.02)
            deadline = time.monotonic() + _SECONDS_FOR_LATE_ACTORS
            while not all(future.done() for future in unpacked) and time.monotonic() < deadline:
                time.sleep(0.02)
            errors = {i: future.exception() for i, future in enumerate(unpacked) if future.done()}
            if not (ready := [hosts[i] for i, error in errors.items() if not error]):
                raise EnvsLost(f"no Ray actor could start: {_last_line(errors.popitem()[1])}")
            return ready
        finally:
            for host in hosts:
                if not any(host is other for other in ready):
                    self.ray.kill(host)


@contextlib.contextmanager
def connect(address: str) -> Iterator[EnvCluster | None]:
    """None without an address."""
    if not address:
        yield None
        return
    with ray_cluster.joined(ray := ray_cluster.load_ray(loopback=False), address):
        yield EnvCluster(ray)


class RayGroup(Spread):
    def __init__(
        self, settings: EnvSettings, count: int, workers: int, cluster: EnvCluster
    ) -> None:
        known = making.share_with_worker(settings.env, settings.wrappers)
        self.spec, self.fingerprint = env_spec(settings), Fingerprint.of(settings)
        self.steps = np.zeros(count, step_record(self.spec, len(settings.info_names)))
        self._name, self._ray, self._index = settings.env, cluster.ray, 0
        workers = min(workers, count)
        self._hosts = cluster.start_hosts(min(workers, cluster.cpus()))
        self._parts, each = split(count, len(self._hosts)), math.ceil(workers / len(self._hosts))
        workers = sum(min(each, part.stop - part.start) for part in self._parts)
        self.place = (
            f"{console.count(workers, 'worker')} of {console.count(len(self._hosts), 'Ray actor')}"
        )
        make = functools.partial(_Relay, settings, known, self.steps.dtype, workers=each)
        self._starting = [
            host.make.remote(pickle.dumps(functools.partial(make, range(count)[part])))
            for host, part in zip(self._hosts, self._parts, strict=True)
        ]

    def close(self) -> None:
        hosts, self._hosts = self._hosts, []
        try:
            if closing := [host.close.remote() for host in hosts]:
                self._ray.wait(closing, num_returns=len(closing), timeout=CLOSING_SECONDS + 10)
        finally:
            for host in hosts:
                self._ray.kill(host)

    def _exchange(self, method: str, arguments: Arguments) -> list[tuple[Any, Any]]:
        starting, self._starting = self._starting, []
        self._results(starting)
        pairs = zip(self._hosts, arguments, strict=True)
        replies = self._results(
            [host.call.remote("answer", method, given) for host, given in pairs]
        )
        for part, (failure, _, records) in zip(self._parts, replies, strict=True):
            if isinstance(failure, WorkerKilled):
                raise EnvsLost(str(failure))
            if records:
                self.steps[part] = np.frombuffer(records, self.steps.dtype)
        return [reply[:2] for reply in replies]

    def _results(self, references: list[Any]) -> list[Any]:
        results = []
        # Futures, because the watchdog could not interrupt `ray.get`.
        for index, future in enumerate([reference.future() for reference in references]):
            self._index = index
            try:
                results.append(future.result())
            except self._ray.exceptions.RayTaskError as error:
                raise RunError(
                    f"a Ray node cannot run the envs: {explain(error.cause)}; it needs qarcade's "
                    "requirements, and the env's"
                ) from None
            except self._ray.exceptions.RayError as error:
                raise EnvsLost(f"a Ray actor or its node was lost: {_last_line(error)}") from None
        return results

    def _awaited(self) -> str:
        with contextlib.suppress(Exception):
            asked = self._hosts[self._index].call.remote("_awaited").future()
            return f"{asked.result(timeout=2)}, on Ray,"
        return f"the Ray actor with env {self._parts[self._index].start} of {self._name}"


class _Relay(Workers):
    """In an actor. Its workers close their envs even if the actor is killed."""

    def answer(self, method: str, arguments: tuple[Any, ...]) -> tuple[Any, Any, bytes]:
        """A failure or a result, and a step's records."""
        try:
            result = getattr(self, method)(*arguments)
        except (RunError, UsageError, CannotRestore) as failure:
            return failure, None, b""
        return (None, result[1], result[0].tobytes()) if method == "step" else (None, result, b"")


def _last_line(error: BaseException | None) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1][:300]
