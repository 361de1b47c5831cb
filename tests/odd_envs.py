"""Envs with awkward spaces or faults. Each game is five steps, and each step shows one of two
signs; the matching action earns 1. So chance scores 2.5 and the best play 5."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Sign(gym.Env):
    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)
    answers, prize = (0, 1), 1.0

    def __init__(self, swap=False):
        self.swap, self.steps_ever = swap, 0

    def look(self):
        return np.float32([self.sign])

    def info(self):
        return {"is_success": self.wins == 5, "wins": self.wins, "name": "text"}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = self.wins = 0
        self.sign = int(self.np_random.integers(2))
        return self.look(), self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        won = bool(np.array_equal(action, self.answers[self.sign ^ self.swap]))
        self.steps, self.steps_ever, self.wins = (
            self.steps + 1,
            self.steps_ever + 1,
            self.wins + won,
        )
        self.sign = int(self.np_random.integers(2))
        return self.look(), self.prize * won, self.steps == 5, False, self.info()


class Table(Sign):
    """The sign is a tiny change in one cell, among large numbers that mean nothing."""

    observation_space = spaces.Box(-1e7, 1e7, (8, 8))

    def look(self):
        table = np.full((8, 8), 300, np.float32)
        table[0, :2] = self.np_random.normal(9000, 2000), 0.002 * self.sign
        return table


class Board(Sign):
    observation_space = spaces.Box(0, 4096, (3, 5, 5), np.int32)

    def look(self):
        return np.full((3, 5, 5), 4 + 4 * self.sign, np.int32)


class Dashboard(Sign):
    """Says the sign in the picture or in the dial, as the lamp tells."""

    observation_space = spaces.Dict(
        view=spaces.Box(0, 255, (32, 32, 3), np.uint8),
        panel=spaces.Tuple([spaces.Box(0, 900, (1,)), spaces.Discrete(2)]),
        order=spaces.Text(9),
    )

    def look(self):
        lamp = int(self.np_random.integers(2))
        view = np.full((32, 32, 3), 200 * self.sign * lamp, np.uint8)
        dial = np.float32([800 * self.sign * (1 - lamp)])
        return {"view": view, "panel": (dial, lamp), "order": "go"}


class Shifted(Sign):
    action_space, answers = spaces.Discrete(3, start=-4), (-4, -2)


class Dials(Sign):
    action_space, answers = spaces.MultiDiscrete([3, 2], start=[1, -1]), ([3, -1], [1, 0])


class Switches(Sign):
    action_space, answers = spaces.MultiBinary(3), ([1, 0, 1], [0, 1, 1])


class Forbidding(Sign):
    """Action 2 pays most, but only while it is allowed, which the observation does not show."""

    action_space = spaces.Discrete(4)

    def info(self):
        self.allowed = np.array([1, 1, self.np_random.random() < 0.5, 0], np.int8)
        return {"action_mask": self.allowed}

    def step(self, action):
        assert self.allowed[action], "illegal"
        observation, reward, *rest = super().step(action)
        return observation, 2.0 if action == 2 else reward, *rest


class ForbiddingByMethod(Forbidding):
    def info(self):
        super().info()
        return {}

    def action_masks(self):
        return self.allowed.astype(bool).tolist()


class Rich(Sign):
    prize = np.array([4000.0])


class Poor(Sign):
    prize = 0.002


class Guess(Sign):
    """One step a game, so only resets show a sign, and far from 0."""

    observation_space = spaces.Box(0, 999, (1,))

    def look(self):
        return np.float32([0 if self.steps else 100 + 100 * self.sign])

    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        return observation, 5 * reward, True, False, info


class FloatStack(Sign):
    observation_space = spaces.Box(-1, 1, (48, 48, 4))

    def look(self):
        return np.full((48, 48, 4), self.sign - 0.5, np.float32)


class GoesNan(Sign):
    def look(self):
        return super().look() * (np.nan if self.steps_ever == 30 else 1)


class Shrinks(Sign):
    observation_space = spaces.Box(-1, 1, (4,))


class Antique(Sign):
    def step(self, action):
        observation, reward, over, _, info = super().step(action)
        return observation, reward, over, info


class Breaks(Sign):
    def look(self):
        if self.steps_ever == 30:
            raise OSError(28, "the sensor is gone")
        return super().look()


class Doubled(gym.RewardWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return self.factor * reward


for kind in (Sign, ForbiddingByMethod, *Sign.__subclasses__()):
    gym.register(f"{kind.__name__}-v0", kind)
