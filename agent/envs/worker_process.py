"""What runs in the workers, and in the supervisor that starts them and outlasts them.

However the trainer ends, the supervisor has the workers close their envs, and then kills
whatever is left of them and of the processes that their envs have started.
"""

import multiprocessing
import os
import signal
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np

from agent.envs import making
from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.fingerprint import Fingerprint
from agent.envs.group import EnvGroup
from settings import RunError
from utils.system import processes, signals

CLOSING_SECONDS = 15
RUNNING = 1000  # In place of an exit status.


@dataclass(frozen=True)
class Job:
    settings: EnvSettings
    known: bytes  # From `making.share_with_worker`.
    first: int  # The index in the run of the first env here.
    parts: list[slice]  # Each worker's envs, counted from that one.
    # In shared memory: every env's step, and each worker's env at work and exit status.
    steps: Any
    busy: Any
    statuses: Any


class _Dismissed(BaseException):
    """Ends a worker's call to an env that nobody waits for any more."""


def supervise(job: Job, pipes: list[Connection], lifeline: Connection) -> None:
    trainer = os.getppid()
    if os.name == "posix":
        os.setsid()  # Ctrl-C is for the trainer, which needs the envs to make its last save.
    signals.outlast(*signals.STOPPING)
    # This process has no threads, so it can fork, and dozens of workers share its imports.
    forks = sys.platform == "linux"
    context: Any = multiprocessing.get_context("fork" if forks else "spawn")
    workers = []
    try:
        for index, pipe in enumerate(pipes):
            inherited = [lifeline, *pipes[index + 1 :]] * forks
            worker = context.Process(target=_work, args=(job, index, pipe, inherited))
            worker.start()
            workers.append(worker)
            pipe.close()
        while not wait([lifeline], timeout=0.2) and os.getppid() == trainer:
            for index, worker in enumerate(workers):
                if worker.exitcode is not None:
                    job.statuses[index] = worker.exitcode
    finally:
        _end(workers)


def _end(workers: list[Any]) -> None:
    family, deadline = processes.descendants(), time.monotonic() + CLOSING_SECONDS
    for worker in workers:
        if os.name == "posix" and worker.is_alive():
            os.kill(worker.pid, signal.SIGUSR1)
    while any(worker.is_alive() for worker in workers) and time.monotonic() < deadline:
        time.sleep(0.01)
    processes.kill([*family, *processes.descendants()])
    if os.name == "posix":
        os.killpg(os.getpid(), signal.SIGKILL)  # The orphans of a worker that died, too.


def _work(job: Job, index: int, pipe: Connection, inherited: list[Connection]) -> None:
    for other in inherited:
        other.close()
    signals.outlast(*signals.STOPPING)
    multiprocessing.set_start_method(None, force=True)  # For the env's own processes.
    part, group, is_closing = job.parts[index], None, False

    def dismiss(*_: object) -> None:
        if not is_closing:
            raise _Dismissed

    try:
        if os.name == "posix":
            signal.signal(signal.SIGUSR1, dismiss)
        try:
            making.adopt(job.known)
            busy = np.frombuffer(job.busy, np.int32)[index:].data
            count, first = part.stop - part.start, job.first + part.start
            group = EnvGroup(job.settings, count, first, Fingerprint(), busy)
            group.steps = np.frombuffer(job.steps, group.steps.dtype)[part]
        except Exception as error:
            failure = making.CannotShare(
                f"a worker cannot make the env: {error}; try --env_workers=0"
            )
        while True:
            method, arguments = pipe.recv()
            pipe.send(_answer(group, method, arguments) if group else (failure, None))
    except (EOFError, OSError, _Dismissed):
        pass
    finally:
        is_closing = True
        if group:
            group.close()
        sys.stdout.flush()
        os._exit(0)  # Without waiting for threads or processes that an env has left running.


def _answer(group: EnvGroup, method: str, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """A failure, or a result. With no `method`, it only shows that the envs are open."""
    try:
        result: Any = getattr(group, method)(*arguments) if method else None
    except (CannotRestore, RunError) as failure:
        return failure, None
    except Exception as error:
        return RunError(f"the environment failed in a worker: {error!r:.300}"), None
    return None, result[1] if method == "step" else result
