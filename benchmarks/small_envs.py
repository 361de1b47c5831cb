"""Tasks that a plain agent cannot learn: one needs memory, and two need exploration."""

from typing import Any

import gymnasium as gym
import numpy as np

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Cue(gym.Env[np.ndarray, int]):
    """A side is shown once, and pays 10 if it is named nine steps later. Chance scores 5."""

    observation_space = gym.spaces.Box(-1, 1, (2,), np.float32)
    action_space: Any = gym.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Any]:
        super().reset(seed=seed)
        self.side, self.left = int(self.np_random.integers(2)), 9
        return np.array([2 * self.side - 1, 0], np.float32), {}

    def step(self, action: int) -> Step:
        self.left -= 1
        over = self.left < 0
        seen = np.array([0, self.left == 0], np.float32)
        return seen, 10.0 * (over and action == self.side), over, False, {}


class Rooms(gym.Env[np.ndarray, int]):
    """Five rooms in a row, with doors at opposite corners. Only the last cell pays."""

    ROOMS, SIDE = 5, 5
    WIDTH = ROOMS * (SIDE + 1) - 1
    observation_space = gym.spaces.Box(0, WIDTH, (2,), np.float32)
    action_space: Any = gym.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Any]:
        super().reset(seed=seed)
        self.place = (0, 0)
        return np.array(self.place, np.float32), {}

    def step(self, action: int) -> Step:
        right, down = ((1, 0), (-1, 0), (0, 1), (0, -1))[action]
        x, y = self.place[0] + right, self.place[1] + down
        room, column = divmod(x, self.SIDE + 1)
        door = 0 if room % 2 else self.SIDE - 1
        if 0 <= x < self.WIDTH and 0 <= y < self.SIDE and (column < self.SIDE or y == door):
            self.place = x, y
        won = self.place == (self.WIDTH - 1, self.SIDE - 1)
        return np.array(self.place, np.float32), float(won), won, False, {}


class LongChain(gym.Env[int, int]):
    """Forty cells, of which only the last pays. Which action leads on differs from cell to cell."""

    LENGTH = 40
    ONWARD = np.random.default_rng(0).integers(2, size=LENGTH)
    observation_space: Any = gym.spaces.Discrete(LENGTH)
    action_space: Any = gym.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, Any]:
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {}

    def step(self, action: int) -> Step:
        self.cell = self.cell + 1 if action == self.ONWARD[self.cell] else max(0, self.cell - 1)
        won = self.cell == self.LENGTH - 1
        return self.cell, float(won), won, False, {}


gym.register("Cue-v0", f"{__name__}:Cue")
gym.register("Rooms-v0", f"{__name__}:Rooms", max_episode_steps=100)
gym.register("LongChain-v0", f"{__name__}:LongChain", max_episode_steps=70)
