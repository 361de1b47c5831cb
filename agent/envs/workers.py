"""An `EnvGroup` spread over worker processes, which write their steps into shared memory."""

import contextlib
import multiprocessing
import os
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

from agent.envs import making
from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.factory import env_spec
from agent.envs.fingerprint import Fingerprint
from agent.envs.group import EnvGroup, Screen, step_record
from settings import RunError
from utils.system import signals

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


class WorkerGroup:
    def __init__(self, settings: EnvSettings, count: int, workers: int) -> None:
        self.spec = env_spec(settings)
        self.fingerprint = Fingerprint.of(settings)
        record = step_record(self.spec, len(settings.info_names))
        known = making.share_with_worker(settings.env, settings.wrappers)
        # Forking would copy TensorFlow's threads and the run's lock.
        context = multiprocessing.get_context("spawn")
        shared = context.RawArray("B", record.itemsize * count)
        self.steps = np.frombuffer(memoryview(shared), record)
        workers = min(workers, count)
        self._parts = [
            slice(count * i // workers, count * (i + 1) // workers) for i in range(workers)
        ]
        self._pipes, self._processes = [], []
        if os.name == "posix":
            with _clean_spawn():
                resource_tracker.ensure_running()  # Its own start would unblock the signals.
        for part in self._parts:
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, settings, known, shared, part))
            process.daemon = True
            # A new worker takes a while to start ignoring these signals. Until then, block them.
            with _clean_spawn(), signals.blocked(*_STOP_SIGNALS):
                process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)
        # Also runs at exit, where multiprocessing would wait for workers that ignore its SIGTERM.
        self._stop = util.Finalize(self, _kill, (self._processes,), exitpriority=0)

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
        replies = self._call("start", [(seeds[part],) for part in self._parts])
        return [frame for reply in replies for frame in reply]

    def step(self, actions: np.ndarray, draw: bool) -> tuple[np.ndarray, Screen]:
        arguments = [(actions[part], draw and part.start == 0) for part in self._parts]
        return self.steps, self._call("step", arguments)[0]

    def get_states(self, omit: set[str]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        replies = self._call("get_states", [(omit,)] * len(self._parts))
        tables = {digest: table for _, found in replies for digest, table in found.items()}
        return [state for states, _ in replies for state in states], tables

    def set_states(self, states: list[dict[str, Any]], tables: dict[str, Any]) -> None:
        self._call("set_states", [(states[part], tables) for part in self._parts])

    def close(self) -> None:
        self._stop()

    def _call(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        replies, index = [], 0
        try:
            for index, pipe in enumerate(self._pipes):
                pipe.send((method, arguments[index]))
            for index, pipe in enumerate(self._pipes):  # noqa: B007 (names the dead worker)
                replies.append(pipe.recv())
        except (EOFError, OSError):
            self._processes[index].join(timeout=2)
            status = self._processes[index].exitcode
            raise RunError(f"env worker {index} died with status {status}") from None
        for failure, _ in replies:
            if failure:
                raise failure
        return [result for _, result in replies]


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


def _kill(processes: Sequence[BaseProcess]) -> None:
    for process in processes:
        process.kill()
        process.join()


def _serve(pipe: Connection, settings: EnvSettings, known: bytes, shared: Any, part: slice) -> None:
    """Answers calls until the pipe closes, which it does however the trainer ends."""
    # Signals sent to the whole group are for the trainer, which needs us to make its last save.
    signals.ignore(*_STOP_SIGNALS)
    try:
        making.adopt(known)
        group = EnvGroup(settings, part.stop - part.start, part.start, in_worker=True)
    except Exception as error:
        pipe.recv()
        pipe.send((RunError(f"a worker cannot make the env: {error}; try --env_workers=0"), None))
        return
    group.steps = np.frombuffer(memoryview(shared), group.steps.dtype)[part]
    with contextlib.suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                result = getattr(group, method)(*arguments)
                reply: tuple[Any, Any] = None, result[1] if method == "step" else result
            except (CannotRestore, RunError) as failure:
                reply = failure, None
            except Exception as error:
                reply = RunError(f"the environment failed in a worker: {error!r:.300}"), None
            pipe.send(reply)
