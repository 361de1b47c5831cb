"""Work for whichever thread is free first."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any


class Chores:
    """It has no threads of its own, which would compete with the busy ones for their cores.

    Chores are begun in order, so one may wait for the result of an earlier one."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()

    def add(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._waiting.put((future, lambda: function(*arguments)))
        return future

    def work(self) -> None:
        """Until none is waiting. Another thread may then still be busy with one."""
        while True:
            try:
                future, chore = self._waiting.get_nowait()
            except Empty:
                return
            try:
                future.set_result(chore())
            except BaseException as error:  # Even on Ctrl-C: the other thread may wait for it.
                future.set_exception(error)
                raise
