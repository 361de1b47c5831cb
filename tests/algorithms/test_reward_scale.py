"""Rewards and values of any size are learned, and the best policy stays the best."""

import gymnasium as gym
import numpy as np
import pytest

import qarcade
from agent.states import Layout, Part
from agent.training.statistics import PlayStatistics

SMALL = dict(video_freq=0, eval_freq=0, diagnostics_freq=0, layers="32 32")


class Levers(gym.Env):
    """A lamp says which of two levers pays `prize`. A third ends the episode with `last`."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def __init__(self, prize, last):
        self.prize, self.last = prize, last

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamp, self.steps = int(self.np_random.integers(2)), 0
        return self.lamp, {}

    def step(self, action):
        reward = self.last if action == 2 else self.prize * (action == self.lamp)
        self.lamp, self.steps = int(self.np_random.integers(2)), self.steps + 1
        return self.lamp, reward, action == 2, self.steps == 50, {}


class Gamble(gym.Env):
    """Either 1 for sure, or one chance in ten of 30 and otherwise -1, which averages 2.1."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        prize = 30.0 if self.np_random.random() < 0.1 else -1.0
        return 0, prize if action else 1.0, True, False, {}


class Casino(gym.Env):
    """Take 3 and leave, or take 1 and go in. Inside is another 1, or a bet of 100 at 47 to 53."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.inside = False
        return 0, {}

    def step(self, action):
        if not self.inside:
            self.inside = True
            return 1, 1.0 if action else 3.0, not action, False, {}
        bet = 100.0 if self.np_random.random() < 0.47 else -100.0
        return 1, bet if action else 1.0, True, False, {}


gym.register("Casino-v0", Casino)
gym.register("Levers-v0", Levers)
gym.register("Gamble-v0", Gamble)


@pytest.mark.parametrize(
    ("rewards", "unit"),
    [([0, 5, 5, -1000, -1000] * 30, 5), ([0.01] * 100 + [1], 0.01), ([0.01] * 100 + [5000], 10)],
)
def test_the_unit_is_an_ordinary_reward_unless_the_largest_would_be_out_of_range(rewards, unit):
    statistics = PlayStatistics(Layout(Part((1,))), 1, ["reward_unit"], "usual")
    for reward in rewards:
        statistics.add(np.zeros((1, 1)), np.array([reward], float))
    assert statistics.reward_unit == unit


@pytest.mark.parametrize(
    ("rewards", "unit", "ordinary"),
    [([1, 1, -1000], 100, 1), ([-1, -1, -10, 20], 10, 20), ([-1e-4, -1e-4, -1, 1], 1, 1)],
)
def test_only_a_penalty_is_too_large_to_be_the_capped_unit(rewards, unit, ordinary):
    statistics = PlayStatistics(Layout(Part((1,))), 1, ["reward_unit"], "capped")
    statistics.add(np.zeros((1, 1)), np.array(rewards, float))
    assert (statistics.reward_unit, statistics.ordinary_reward) == (unit, ordinary / unit)


@pytest.mark.slow
@pytest.mark.parametrize("head", ["scalar", "hl_gauss", "c51", "qr", "iqn"])
def test_a_large_penalty_does_not_drown_small_rewards(tmp_path, head):
    run = qarcade.train(
        env=f"{__name__}:Levers-v0", env_kwargs={"prize": 0.01, "last": -10}, head=head,
        steps=120_000, target_score=0.499, run_dir=tmp_path, video_freq=0, eval_freq=4000,
    )  # fmt: skip
    assert qarcade.evaluate(run, episodes=3)["mean"] == pytest.approx(0.5)


@pytest.mark.slow
@pytest.mark.parametrize("head", ["scalar", "hl_gauss", "c51"])
def test_a_gamble_is_worth_its_mean(tmp_path, head):
    run = qarcade.train(
        env=f"{__name__}:Gamble-v0", head=head, steps=16_000, epsilon_final=1.0, run_dir=tmp_path,
        learning_rate=0.01, ema_share=0.3, **SMALL,
    )  # fmt: skip
    assert qarcade.load_policy(run).q_values(0) == pytest.approx([1, 2.1], abs=0.45)


@pytest.mark.slow
def test_a_bad_bet_that_is_only_explored_adds_nothing_to_the_steps_before_it(tmp_path):
    run = qarcade.train(
        env=f"{__name__}:Casino-v0", steps=20_000, epsilon_final=0.3, run_dir=tmp_path,
        video_freq=0, eval_freq=0, value_knee=1,
    )  # fmt: skip
    assert qarcade.load_policy(run).q_values(0) == pytest.approx([3, 2], abs=0.5)


def test_the_curve_of_q_is_in_the_envs_own_units(tmp_path):
    class Watch(qarcade.Callback):
        def on_metrics(self, metrics):
            self.last = metrics

    watch = Watch()
    qarcade.train(
        env=f"{__name__}:Levers-v0", env_kwargs={"prize": 500, "last": 500}, discount=0,
        steps=4000, epsilon_final=1.0, learning_rate=0.02, run_dir=tmp_path, callbacks=[watch],
        log_freq=1000, **SMALL,
    )  # fmt: skip
    assert watch.last["mean_q"] == pytest.approx(500 * 2 / 3, rel=0.2)  # Two levers in three pay.


@pytest.mark.slow
def test_the_default_agent_finds_a_rare_prize_among_step_costs(tmp_path):
    quiet = dict(video_freq=0, eval_freq=0, diagnostics_freq=0)
    run = qarcade.train(env="Taxi", steps=60_000, seed=11, run_dir=tmp_path, **quiet)
    assert qarcade.evaluate(run, episodes=30)["mean"] > -50  # Never delivering scores -200.
