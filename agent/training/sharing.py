"""Lets learning run beside the envs, and shares an algorithm's side jobs between the two threads.

Learning reads only earlier rounds and the jobs read only weights that it leaves alone, so one
thread and two give the same result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from agent.networks.calls import RepeatedCalls
from agent.networks.model import Model
from agent.networks.network import Network
from utils.system.tensorflow_loader import tf, v1

T = TypeVar("T")


class OneThread:
    overlaps = False

    def steady(self, model: Model) -> Network:
        return model.online

    def run(self, updates: Callable[[], None], jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        results = [job() for job in jobs]
        updates()
        return results

    def begin_round(self) -> None:
        """Before anything else in a round."""

    def both(self, play: Callable[[], T], learn: Callable[[], None]) -> T:
        """Returns the result of `play`, once both are over."""
        played = play()
        learn()
        return played

    def close(self) -> None:
        """However training ends."""


class TwoThreads(OneThread):
    """A job goes to whichever thread is free first. A third would compete for their cores."""

    overlaps = True

    def __init__(self, session: v1.Session) -> None:
        self._calls, self._learner = RepeatedCalls(session), ThreadPoolExecutor(1)
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._snapshot: Network | None = None

    def steady(self, model: Model) -> Network:
        if not self._snapshot:
            with tf.name_scope(""):
                self._snapshot = model.snapshot()
                self._take_snapshot = model.follow(self._snapshot, 1)
        return self._snapshot

    def run(self, updates: Callable[[], None], jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        futures = [Future[Any]() for _ in jobs]
        for pair in zip(futures, jobs, strict=True):
            self._jobs.put(pair)
        updates()
        self._work(wait=False)
        return [future.result() for future in futures]

    def begin_round(self) -> None:
        if self._snapshot:
            self._calls([self._take_snapshot], {})

    def both(self, play: Callable[[], T], learn: Callable[[], None]) -> T:
        self._jobs = SimpleQueue()
        jobs = self._jobs
        learning = self._learner.submit(learn)
        learning.add_done_callback(lambda _: jobs.put(None))
        played = play()
        self._work(wait=True)
        learning.result()
        return played

    def close(self) -> None:
        self._learner.shutdown()

    def _work(self, wait: bool) -> None:
        """Until no job is waiting or, with `wait`, until learning is over."""
        while True:
            try:
                if not (pair := self._jobs.get(wait)):
                    return
            except Empty:
                return
            try:
                pair[0].set_result(pair[1]())
            except BaseException as error:  # Even on Ctrl-C: the other thread may wait for it.
                pair[0].set_exception(error)
                raise
