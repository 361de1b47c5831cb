"""Small tasks with known answers, used as a user's own `tests.toy_envs:Id`."""

import os
import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Chain(gym.Env):
    """Three states. Action 0 quits for 0.2; action 1 moves on, and pays 1 after the last."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = int(self.np_random.integers(3))
        return self.position, {}

    def step(self, action):
        if action == 0 or self.position == 2:
            return self.position, 1.0 if action else 0.2, True, False, {}
        self.position += 1
        return self.position, 0.0, False, False, {}


class Cliff(gym.Env):
    """A 3x5 cliff walk along the bottom row. A step costs 0.1; a fall costs 5 and ends the game."""

    observation_space, action_space = spaces.Discrete(15), spaces.Discrete(4)
    START, GOAL = 10, 14

    @classmethod
    def move(cls, cell, action):
        down, right = [(-1, 0), (0, 1), (1, 0), (0, -1)][action]
        cell = 5 * min(max(cell // 5 + down, 0), 2) + min(max(cell % 5 + right, 0), 4)
        return cell, -5.0 if cls.START < cell < cls.GOAL else -0.1, cell > cls.START

    def reset(self, *, seed=None, options=None):
        self.cell = self.START
        return self.cell, {}

    def step(self, action):
        self.cell, reward, over = self.move(self.cell, action)
        return self.cell, reward, over, False, {}


class Catch(gym.Env):
    """A ball falls down a 5x5 picture; catching it pays 1 and missing it -1."""

    observation_space = spaces.Box(0, 255, (5, 5), np.uint8)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.ball, self.paddle = 0, int(self.np_random.integers(5)), 2
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action, 0), 4)
        over = self.row == 3
        return self.picture(), over * (1.0 if self.paddle == self.ball else -1.0), over, False, {}

    def picture(self):
        picture = np.zeros((5, 5), np.uint8)
        picture[self.row, self.ball] = picture[4, self.paddle] = 255
        return picture


class Counter(gym.Env):
    """Observes its step count and pays `reward` a step. Only a time limit ends it."""

    observation_space, action_space = spaces.Box(0, 1e6, (1,)), spaces.Discrete(2)

    def __init__(self, reward=1.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.count += 1
        return np.array([self.count], np.float32), self.reward, False, False, {}


class Opaque(Counter):
    """Holds an object that cannot be saved as plain data."""

    def __init__(self):
        super().__init__()
        self.engine = random.Random(0)


class Crashing(Counter):
    def step(self, action):
        os._exit(7)


class Lottery(Counter):
    """Lasts 1 or 40 steps with equal chance, so the true mean score is 20.5."""

    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        self.length = int(self.np_random.choice([1, 40]))
        return super().reset()

    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, reward, self.count == self.length, False, {}


class FloatImage(Counter):
    """Channels first, in [0, 1], and all red."""

    observation_space = spaces.Box(0, 1, (3, 12, 16))

    def reset(self, *, seed=None, options=None):
        return np.ones((3, 12, 16), np.float32) * np.float32([1, 0, 0])[:, None, None], {}


class Cue(gym.Env):
    """A side is shown once, and pays 10 if it is named nine steps later. Chance scores 5."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.left = int(self.np_random.integers(2)), 9
        return np.array([2 * self.side - 1, 0], np.float32), {}

    def step(self, action):
        self.left -= 1
        over, seen = self.left < 0, np.array([0, self.left == 0], np.float32)
        return seen, 10.0 * (over and action == self.side), over, False, {}


for env in (Chain, Catch, Cue, Lottery, Crashing, FloatImage):
    gym.register(f"{env.__name__}-v0", env)
gym.register("Cliff-v0", Cliff, max_episode_steps=40)
gym.register("Counter-v0", Counter, max_episode_steps=4)
gym.register("Opaque-v0", Opaque, max_episode_steps=7)
gym.register("Jackpot-v0", Counter, max_episode_steps=1, kwargs={"reward": 70001.0})
