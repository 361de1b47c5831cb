"""Envs with every kind of action. Each fails if it is given an action outside its space."""

import copy

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

LOW, HIGH = np.array([[0.1, -7], [3, 1e-3]]), np.array([[0.3, -1], [3, 1e3]])
SPACES = {
    "Scalar": Box(2, 5, ()),
    "Uneven": Box(LOW, HIGH, dtype=np.float64),
    "Whole": Box(-3, 4, (2,), np.int16),
    "Unbounded": Box(np.float32([-np.inf, 0, -1]), np.float32([np.inf, np.inf, 2])),
    "Boxes": Dict(arm=Box(-2, 0, (2,)), grip=Box(0, 1, ())),
    "Switches": MultiBinary(40),
    "Dials": MultiDiscrete([[3, 3], [2, 5]], start=[[1, 0], [-1, 7]]),
    "Pair": Tuple([Discrete(2), Discrete(3, start=4)]),
    "Mixed": Dict(
        aim=Box(-1, 3, (2,)),
        gear=Discrete(3, start=-1),
        more=Tuple([MultiBinary(2), Box(0, 1, ())]),
    ),
}
SEEN = {
    "vector": Box(-1, 1, (2,)),
    "picture": Box(0, 255, (32, 32, 1), np.uint8),
    "dict": Dict(camera=Box(0, 255, (32, 32, 1), np.uint8), speed=Box(-1, 1, (2,))),
}


class Strict(gym.Env):
    """Its reward depends on every part of the action."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, actions, seen="vector", render_mode=None):
        self.action_space, self.render_mode = SPACES[actions], render_mode
        self.observation_space = copy.deepcopy(SEEN[seen])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        return self.observation_space.sample(), self.info()

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = float(np.cos(gym.spaces.flatten(self.action_space, action)).mean())
        return self.observation_space.sample(), reward, False, False, self.info()

    def info(self):
        return {}

    def render(self):
        return np.zeros((40, 40, 3), np.uint8)


class Masked(Strict):
    def info(self):
        self.allowed = np.roll([1, 1, 0], self.np_random.integers(3))
        return {"action_mask": {"gear": self.allowed, "more": ([1, 1, 0, 1], None)}}

    def step(self, action):
        assert self.allowed[action["gear"] + 1] and action["more"][0][1] == 1
        return super().step(action)


class Aim(gym.Env):
    """One step: match the number shown, and with `gears` its sign too. The best score is 0."""

    observation_space = Box(-1, 1, (1,))

    def __init__(self, gears=False):
        aim = Box(10, 14, (1,))
        self.action_space, self.gears = Tuple([aim, Discrete(2)]) if gears else aim, gears

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.shown.copy(), {}

    def step(self, action):
        aim, gear = action if self.gears else (action, self.shown[0] > 0)
        error = abs(aim[0] - (12.5 + self.shown[0])) + (gear != (self.shown[0] > 0))
        return self.shown.copy(), -float(error), True, False, {}


for name in SPACES:
    gym.register(f"{name}Actions-v0", Strict, max_episode_steps=9, kwargs={"actions": name})
gym.register("MaskedActions-v0", Masked, max_episode_steps=9, kwargs={"actions": "Mixed"})
gym.register("Aim-v0", Aim)
