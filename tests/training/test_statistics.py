import numpy as np
import pytest

from agent.states import Layout, Part
from agent.training.statistics import PlayStatistics
from tests.helpers import CARTPOLE, assert_same_run


def test_running_statistics_equal_numpys_and_spare_switches_and_constants():
    layout = Layout(Part((3,), quantities=(True, False, True)))
    statistics = PlayStatistics(layout, 2, ["frames_mean"])
    rounds = np.random.default_rng(0).normal([5000, 0, 7], [0.01, 1, 0], (20, 4, 3))
    for frames in rounds:
        values = statistics.add(frames, np.zeros(4))
    first = rounds[..., 0]
    assert values["frames_mean"] == pytest.approx([first.mean(), 0, 7] * 2)
    assert values["frames_scale"] == pytest.approx([1 / first.std(), 1, 1] * 2)


def test_the_reward_unit_follows_the_largest_reward_in_powers_of_ten():
    statistics, units = PlayStatistics(Layout(Part((1,))), 1, ["reward_unit"]), []
    for reward in (0, 0.002, -1, 3, 0.1, 4000):
        statistics.add(np.zeros((1, 1)), np.array([reward]))
        units.append(statistics.reward_unit)
    assert units == pytest.approx([1, 0.001, 1, 1, 1, 10_000])


def test_the_usual_unit_is_the_lower_quartile_of_the_first_hundred_rewards_across_a_resume():
    def fresh():
        return PlayStatistics(Layout(Part((1,))), 1, ["reward_unit"], "usual")

    rng = np.random.default_rng(0)
    rounds = rng.choice([0, 0, 0, 10, -50, 1600], (60, 7)) * (np.arange(60) > 2)[:, None]
    statistics, told = fresh(), 1
    for done, rewards in enumerate(rounds, 1):
        state, statistics = statistics.get_state(), fresh()
        statistics.set_state(state)
        told = statistics.add(np.zeros((7, 1)), rewards).get("reward_unit", told)
        sizes = [abs(reward) for reward in rounds[:done].flat if reward]
        first = sorted(sizes[:100]) or [1]
        assert told == statistics.reward_unit == first[len(first) // 4]
    assert len(sizes) > 100


def test_normalised_inputs_are_not_centred_a_second_time(cli):
    flags = CARTPOLE, "--steps=200"
    assert_same_run(cli.train(*flags), cli.train(*flags, "--center_frames"))
