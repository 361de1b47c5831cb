"""A search's decisions, with made-up trials; and one whole search on real Ray."""

import signal
import time

import optuna
import psutil
import pytest

import main
from agent.runs.command import Command
from agent.sweep.search import Search, verdict
from agent.sweep.space import as_flags, parse_space
from settings import UsageError
from tests.helpers import CARTPOLE, finish, kill_all, read_json, start, wait_for_step, words
from utils.utility import Utility

SEARCH = "--mode=sweep --search=discount=0.1..0.9"


@pytest.mark.parametrize(
    ("line", "cause"),
    [("learning_rate=1e-2..1e-4", "must rise"), ("discount=0..1:log", "above 0"),
     ("discount=0..2", "not between"), ("discount=0..1:exp", "not :exp"),
     ("lr=1..2", "learning_rate"), ("steps=1..9", "how an agent learns"),
     ("batch_size=1.5..9", "whole number"), ("head=", "no values"),
     ("algorithm=dqn,pp0", "not one of"), ("discount=0...5", "two dots"),
     ("replay_size=10.000..90.000", "ambiguous"), ("learning_rate=1m..9m", "write 0.001"),
     ("learning_starts=1,000,5,000", "comma")],
)  # fmt: skip
def test_a_bad_range_is_refused(line, cause):
    with pytest.raises(UsageError, match=cause):
        parse_space(line)


def test_draws_are_rounded_no_coarser_than_their_range():
    space = parse_space(
        "learning_rate = 1e-4 .. 1e-2 : LOG\ndiscount=0.999..0.9999\ndouble=true,no"
    )
    drawn = dict(learning_rate=0.00123456, discount=0.99912345, double=False)
    assert as_flags(drawn, space) == dict(learning_rate=0.00123, discount=0.999123, double=False)


def play_out(search, rounds):
    """A trial scores its discount at every evaluation."""
    for _ in range(rounds):
        search.advance(cpus=1)
        for progress in (t for t in search.trials if t.state == "waiting"):
            plan, progress.step = progress.trial.plan, progress.step + 100
            score = plan.record.settings.discount
            if progress.hopeless or progress.step > 500:
                progress.state, progress.score = "stopped" if progress.hopeless else "done", score
                continue
            plan.record.write(plan.folder)
            log = Utility(plan.folder).evaluation_log(("step", "mean"))
            log.rewind(progress.step - 100)
            log.append({"step": progress.step, "mean": score})


@pytest.mark.slow
def test_hopeless_trials_stop_early_and_the_winner_meets_the_defaults_on_fresh_seeds(cli):
    flags = words(
        SEARCH,
        "--fresh_seeds=3",
        f"--env=CartPole-v1 --steps=500 --trials=9 --data_dir={cli.data_dir}",
    )
    with (first := Search(Command.parse(main.parse_flags(flags)))).opened():
        play_out(first, 8)
    with (search := Search(Command.parse(main.parse_flags(flags)))).opened():
        assert [t.trial.label for t in search.trials] == [first.trials[1].trial.label]
        play_out(search, 90)
        search.conclude()
    tried = [first.trials[0], *search.trials[:-6]]
    stopped = [t for t in tried if t.state == "stopped"]
    best = max(t.score for t in tried)
    assert len(tried) == 9 and stopped and all(t.step == 300 and t.score < best for t in stopped)
    confirmed = [t.trial.plan.record.settings for t in search.trials[-6:]]
    assert [(s.seed, s.discount) for s in confirmed] == [
        (n, x) for x in (best, 0.995) for n in (1, 2, 3)
    ]
    written = main.parse_flags([f"--flagfile={search.folder}/best.flags"])
    assert written == dict(env="CartPole-v1", steps=500, discount=best)


def search_of(cli, flags):
    flags = words(f"--mode=sweep --env=CartPole-v1 --steps=500 --data_dir={cli.data_dir}", flags)
    return Search(Command.parse(main.parse_flags(flags)))


def test_trials_that_failed_are_made_up_for_by_the_next_invocation(cli):
    for _ in range(2):
        with (search := search_of(cli, f"{SEARCH} --trials=2")).opened():
            search.advance(cpus=2)
            assert len(search.trials) == 2
            for progress in search.trials:
                progress.state = "failed"
            search.advance(cpus=2)


def finish_in_turn(search, cpus):
    """Ends the oldest trial until none runs, as the sweep does. Returns the most run at once."""
    most = 0
    search.advance(cpus)
    while running := [t for t in search.trials if t.state == "waiting"]:
        most = max(most, len(running))
        running[0].state = "done"
        running[0].score = -abs(running[0].trial.plan.record.settings.discount - 0.3)
        search.advance(cpus)
    return most


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trials", "cpus", "random", "at_once"),
    [
        (12, 1, 6, 1),
        (12, 4, 6, 4),
        (12, 8, 6, 6),
        (12, 1000, 6, 6),
        (4, 8, 2, 2),
        (30, 1000, 6, 15),
    ],
)
def test_a_search_is_guided_on_any_number_of_cpus(cli, monkeypatch, trials, cpus, random, at_once):
    drawn_at_random, sample = set(), optuna.samplers.RandomSampler.sample_independent

    def watched(self, study, trial, *args):
        drawn_at_random.add(trial.number)
        return sample(self, study, trial, *args)

    monkeypatch.setattr(optuna.samplers.RandomSampler, "sample_independent", watched)
    with (search := search_of(cli, f"{SEARCH} --trials={trials} --fresh_seeds=0")).opened():
        assert finish_in_turn(search, cpus) == at_once
        search.conclude()
    assert drawn_at_random == set(range(random))
    assert f"Best of {trials} trials" in (search.folder / "best.flags").read_text()


@pytest.mark.slow
def test_guided_trials_gather_near_the_best_setting_on_many_cpus(cli):
    with (search := search_of(cli, f"{SEARCH} --trials=30 --fresh_seeds=0")).opened():
        finish_in_turn(search, cpus=64)
    distances = [-progress.score for progress in search.trials[6:]]
    assert sum(distances) / len(distances) < 0.17, "uniform draws are 0.25 away on average"


def test_a_search_does_not_end_early_on_a_draw_whose_run_is_over(cli):
    flags = "--search=double=true,false --trials=9 --fresh_seeds=1"
    with (search := search_of(cli, flags)).opened():
        finish_in_turn(search, cpus=1)
        search.conclude()
    written = (search.folder / "best.flags").read_text()
    assert "Best of 9 trials" in written and "that takes --fresh_seeds=4" in written


@pytest.mark.parametrize(
    ("winner", "defaults", "said"),
    [([7, 8, 9], [1, 2, 3], "too few"), ([6, 7, 8, 9], [1, 2, 3, 4], "The winner beats"),
     ([1, 2, 3, 4], [6, 7, 8, 9], "The defaults beat"), ([3, 7, 8, 9], [1, 2, 2, 4], "no clear"),
     ([500] * 5, [500] * 5, "no clear")],
)  # fmt: skip
def test_the_winner_is_said_to_beat_the_defaults_only_by_the_rank_test(winner, defaults, said):
    assert said in verdict(winner, defaults)


def test_like_draws_share_a_run_and_a_setting_with_no_effect_is_named(cli, capfd):
    with (
        search := search_of(cli, "--search=per_alpha=0.1,0.9 --trials=9 --fresh_seeds=0")
    ).opened():
        finish_in_turn(search, cpus=5)
    assert len(search.trials) == 2
    assert capfd.readouterr().err.count("makes no use of --per_alpha") == 1


def test_a_draw_that_fits_no_node_fails_and_does_not_wait(cli):
    class Small:
        def check_fit(self, trials):
            raise UsageError("no node has the memory")

    with (search := search_of(cli, SEARCH)).opened():
        search.advance(cpus=1)
    search.trials[0].start(Small())
    assert (search.trials[0].state, search.trials[0].error) == ("failed", "no node has the memory")


@pytest.mark.slow
def test_a_killed_search_goes_on_with_the_same_trials(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    flags = CARTPOLE, SEARCH, f"--data_dir={tmp_path} --trials=2 --fresh_seeds=0 --steps=6000"
    flags += ("--checkpoint_steps=400 --eval_episodes=2 --eval_freq=2000",)
    process = start(*flags)
    while not (begun := list(tmp_path.glob("CartPole-v1/*/*"))):
        assert process.poll() is None, finish(process)
        time.sleep(0.1)
    wait_for_step(process, begun[0], 400)
    kill_all([psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)])
    assert finish(process).status == -signal.SIGKILL
    result = finish(start(*flags))
    assert result.status == 0 and "Best of 2 trials" in result.out, result.err
    runs = list(tmp_path.glob("CartPole-v1/*/*"))
    assert len(runs) == 2 and read_json(begun[0] / "evaluation.json")["step"] == 6000
