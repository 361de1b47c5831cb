"""An `EnvGroup` spread over worker processes, which write their steps into shared memory."""

import abc
import contextlib
import multiprocessing
import os
import signal
import sys
import types
from collections.abc import Iterator, Sequence
from multiprocessing import resource_tracker, util
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from agent.envs import making, watchdog
from agent.envs.base import EnvFault, EnvSettings
from agent.envs.factory import env_spec
from agent.envs.fingerprint import Fingerprint
from agent.envs.group import Screen, States, step_record
from agent.envs.worker_process import CLOSING_SECONDS, RUNNING, Job, supervise
from utils.cli import console
from utils.system import processes, signals

Arguments = Sequence[tuple[Any, ...]]


class WorkerKilled(EnvFault):
    """From outside, as when its machine shuts down or runs out of memory."""


def split(count: int, parts: int) -> list[slice]:
    parts = min(parts, count)
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]


class Spread(abc.ABC):
    """The methods of an `EnvGroup`, for one whose parts are elsewhere."""

    steps: np.ndarray
    _parts: list[slice]

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
        return self._first_frames("start", seeds)

    def step(
        self, actions: np.ndarray, draw: bool, turn: bool = False
    ) -> tuple[np.ndarray, Screen]:
        arguments = [(actions[part], draw and part.start == 0, turn) for part in self._parts]
        return self.steps, self._call("step", arguments)[0]

    def each(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
        shares = [
            {i - part.start: x for i, x in arguments.items() if part.start <= i < part.stop}
            for part in self._parts
        ]
        replies = zip(self._parts, self._call("each", [(method, x) for x in shares]), strict=True)
        return {part.start + i: x for part, reply in replies for i, x in reply.items()}

    def get_states(self, omit: set[str]) -> States:
        replies = self._call("get_states", [(omit,)] * len(self._parts))
        tables = {digest: table for _, found in replies for digest, table in found.items()}
        return [state for states, _ in replies for state in states], tables

    def set_states(self, states: list[dict[str, Any]], values: dict[str, Any]) -> None:
        self._call("set_states", [(states[part], values) for part in self._parts])

    def lend(self) -> None:
        self._call("lend", [()] * len(self._parts))

    def take_back(self, seeds: list[np.random.SeedSequence], restore: bool) -> list[np.ndarray]:
        return self._first_frames("take_back", seeds, restore)

    def _first_frames(
        self, method: str, seeds: list[np.random.SeedSequence], *more: Any
    ) -> list[np.ndarray]:
        replies = self._call(method, [(seeds[part], *more) for part in self._parts])
        return [frame for reply in replies for frame in reply]

    def _call(self, method: str, arguments: Arguments) -> list[Any]:
        seconds = watchdog.STEP_SECONDS if method in ("step", "each") else watchdog.OPENING_SECONDS
        with watchdog.Waiting(self._awaited, seconds):
            replies = self._exchange(method, arguments)
        for failure, _ in replies:
            if failure:
                raise failure
        return [result for _, result in replies]

    @abc.abstractmethod
    def _exchange(self, method: str, arguments: Arguments) -> list[tuple[Any, Any]]:
        """Each part's failure, or its result. A step's records go into `steps`."""

    @abc.abstractmethod
    def _awaited(self) -> str:
        """Names the env that `_exchange` is waiting for."""


class Workers(Spread):
    def __init__(
        self, settings: EnvSettings, known: bytes, record: np.dtype[Any], envs: range, workers: int
    ) -> None:
        """Returns at once, while the workers open the envs whose indices in the run are `envs`."""
        # Forking would copy TensorFlow's threads and the run's lock.
        context = multiprocessing.get_context("spawn")
        self._parts = parts = split(len(envs), workers)
        self._job = job = Job(
            settings, known, envs.start, parts,
            steps=context.RawArray("B", record.itemsize * len(envs)),
            busy=context.RawArray("i", [envs.start + part.start for part in parts]),
            statuses=context.RawArray("i", [RUNNING] * len(parts)),
        )  # fmt: skip
        self.steps, self._index = np.frombuffer(job.steps, record), 0
        self._pipes, theirs = zip(*(context.Pipe() for _ in parts), strict=True)
        their_lifeline, lifeline = context.Pipe(duplex=False)
        self._supervisor = context.Process(target=supervise, args=(job, theirs, their_lifeline))
        with _clean_spawn():
            if os.name == "posix":
                resource_tracker.ensure_running()  # Its own start would unblock the signals.
            # A new process takes a while to start ignoring these signals. Until then, block them.
            with signals.blocked(*signals.STOPPING):
                self._supervisor.start()
        for pipe in (*theirs, their_lifeline):
            pipe.close()
        # Also runs at exit, where multiprocessing would otherwise wait for the supervisor.
        ends = self._supervisor, lifeline, self._pipes
        self._stop = util.Finalize(self, _dismiss, ends, exitpriority=0)

    def wait_until_open(self) -> None:
        try:
            self._call("", [()] * len(self._parts))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stop()

    def _exchange(self, method: str, arguments: Arguments) -> list[tuple[Any, Any]]:
        replies = []
        try:
            for index, pipe in enumerate(self._pipes):
                self._index = index
                pipe.send((method, arguments[index]))
            for index, pipe in enumerate(self._pipes):
                self._index = index
                # An env's own process may hold the pipe open after the worker's death.
                while not pipe.poll(1):
                    if self._status() is not None:
                        raise EOFError
                replies.append(pipe.recv())
        except (EOFError, OSError):
            raise self._death() from None
        return replies

    def _awaited(self) -> str:
        return f"env {self._job.busy[self._index]} of {self._job.settings.env}"

    def _status(self) -> int | None:
        status = int(self._job.statuses[self._index])
        return self._supervisor.exitcode if status == RUNNING else status

    def _death(self) -> EnvFault:
        for _ in range(50):  # Until the supervisor has noticed.
            if self._status() is None:
                self._supervisor.join(0.1)
        status = self._status()
        kind = WorkerKilled if os.name == "posix" and status == -signal.SIGKILL else EnvFault
        return kind(f"env worker {self._index} died with status {status}, in {self._awaited()}")


class WorkerGroup(Workers):
    def __init__(self, settings: EnvSettings, count: int, workers: int) -> None:
        known = making.share_with_worker(settings.env, settings.wrappers)
        self.spec, self.fingerprint = env_spec(settings), Fingerprint.of(settings)
        self.place = console.count(min(workers, count), "worker")
        record = step_record(self.spec, len(settings.info_names))
        super().__init__(settings, known, record, range(count), workers)


@contextlib.contextmanager
def _clean_spawn() -> Iterator[None]:
    """Keeps a new process from running the user's script again, from importing their `agent.py`,
    and from importing the current folder's `signal.py` while Python starts."""
    script, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    try:
        with mock.patch.dict(os.environ, PYTHONSAFEPATH="1"):
            yield
    finally:
        sys.modules["__main__"] = script
        del sys.path[0]


def _dismiss(supervisor: BaseProcess, lifeline: Connection, pipes: Sequence[Connection]) -> None:
    family = processes.descendants(supervisor.pid)
    with contextlib.suppress(OSError):
        lifeline.send(None)
    for pipe in (lifeline, *pipes):
        pipe.close()
    try:
        supervisor.join(CLOSING_SECONDS + 5)
    finally:
        processes.kill(family)
        supervisor.kill()
        supervisor.join()
