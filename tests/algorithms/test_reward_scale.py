"""Rewards and values of any size are learned with no flag, and the best policy stays the best."""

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
