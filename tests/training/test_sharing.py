"""Learning beside the envs, with side jobs for whichever thread is free."""

import contextlib
import threading

import pytest

from agent.training.sharing import OneThread, TwoThreads


@pytest.fixture
def threads():
    with contextlib.closing(TwoThreads(session=None)) as two:
        yield two


def test_two_threads_share_the_jobs_and_do_each_once(threads):
    both_busy, done, results = threading.Barrier(2, timeout=30), [], []

    def square(number):
        both_busy.wait()
        done.append(number)
        return number**2

    jobs = [lambda n=n: square(n) for n in range(6)]
    assert (
        threads.both(lambda: "played", lambda: results.extend(threads.run(list, jobs))) == "played"
    )
    assert results == [0, 1, 4, 9, 16, 25] and sorted(done) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("fault", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("where", ["play", "updates", "job"])
def test_a_failure_anywhere_is_raised_and_leaves_no_thread_waiting(threads, fault, where):
    def part(name):
        def run():
            if name == where:
                raise fault

        return run

    with pytest.raises(fault):
        threads.both(part("play"), lambda: threads.run(part("updates"), [part("job")] * 3))


def test_on_one_thread_the_jobs_see_the_weights_from_before_the_updates():
    weights = [0]
    assert OneThread().run(lambda: weights.append(1), [lambda: weights[-1]]) == [0]
