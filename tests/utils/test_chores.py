"""Work for whichever thread is free first."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from utils.system.chores import Chores


def test_two_threads_share_the_chores_and_do_each_once():
    chores, both_busy, done = Chores(), threading.Barrier(2, timeout=30), []

    def square(number):
        both_busy.wait()
        done.append(number)
        return number**2

    results = [chores.add(square, number) for number in range(6)]
    assert not done
    with ThreadPoolExecutor(1) as thread:
        thread.submit(chores.work)
        chores.work()
    assert [result.result(0) for result in results] == [0, 1, 4, 9, 16, 25]
    assert sorted(done) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("fault", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_the_worker_and_whoever_waits_for_the_result(fault):
    def fail():
        raise fault

    chores = Chores()
    first = chores.add(fail)
    chores.add(first.result, 0)
    for _ in range(2):
        with pytest.raises(fault):
            chores.work()
