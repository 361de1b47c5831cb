"""Datasets that Minari alone has written, and envs to record."""

import warnings

import gymnasium as gym
import minari
import numpy as np
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer

from tests.helpers import QUIET


class Fork(gym.Env):
    """At a lamp, 0 or 1, the action of that number pays 1 and the other nothing. Action 2 pays -1.

    It counts the steps of all its copies."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamp = int(self.np_random.integers(2))
        return self.lamp, {}

    def step(self, action):
        Fork.steps += 1
        reward = -1.0 if action == 2 else float(action == self.lamp)
        self.lamp = int(self.np_random.integers(2))
        return self.lamp, reward, False, False, {}


class Dial(Fork):
    """The same with a dial from 0 to 10, which pays most at 2 or 8."""

    action_space = spaces.Box(0, 10, (1,))

    def step(self, action):
        reward = 1 - abs(float(action[0]) - (2, 8)[self.lamp]) / 5
        self.lamp = int(self.np_random.integers(2))
        return self.lamp, reward, False, False, {}


gym.register("Fork-v0", f"{__name__}:Fork", max_episode_steps=10)
gym.register("Dial-v0", f"{__name__}:Dial", max_episode_steps=10)
FORK, DIAL = (f"--env={__name__}:{name}-v0 --layers=32 {QUIET}" for name in ("Fork", "Dial"))


def episodes_of(env, policy, count):
    """As dicts of Minari's fields."""
    episodes = []
    for seed in range(count):
        (observation, _), over = env.reset(seed=seed), False
        episode = dict(observations=[observation], actions=[], rewards=[])
        episode |= dict(terminations=[], truncations=[])
        while not over:
            action = policy(observation)
            observation, *results, _ = env.step(action)
            for values, value in zip(
                episode.values(), [observation, action, *results], strict=True
            ):
                values.append(value)
            over = any(results[1:])
        episodes.append(episode)
    return episodes


def write(name, env, episodes, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About a missing author, and the like.
        buffers = [EpisodeBuffer(**episode) for episode in episodes]
        return minari.create_dataset_from_buffers(name, buffers, env, **options)


def random_cartpole(count=4):
    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    return env, episodes_of(env, lambda _: int(rng.integers(2)), count)
