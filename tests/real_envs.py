"""Envs that behave like simulators and devices. They leave marks in the folder $MARKS."""

import ctypes
import multiprocessing
import os
import random
import subprocess
import sys
import time
import uuid
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

SEEDS = []


def marks(pattern):
    return sorted(Path(os.environ["MARKS"]).glob(pattern))


def mark(name):
    (path := Path(os.environ["MARKS"], name)).touch()
    return str(path)


class Coin(gym.Env):
    """Pays for calling the side that is shown, seven times an episode."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, prize=1.0, pause=0.0, only_in=None):
        assert only_in in (None, os.getpid())
        self.prize, self.pause = prize, pause

    def toss(self):
        return int(self.np_random.integers(2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        SEEDS.append(seed)
        self.tosses, self.side = 0, self.toss()
        return np.float32([self.side]), {}

    def step(self, action):
        if self.pause:
            time.sleep(self.pause)
        reward = self.prize * (action == self.side)
        self.tosses, self.side = self.tosses + 1, self.toss()
        return np.float32([self.side]), reward, self.tosses == 7, False, {}


class GlobalCoin(Coin):
    def __init__(self):
        super().__init__(prize=1 + np.random.rand() + random.random())
        self.noise = gym.spaces.Box(-1, 1, ())

    def toss(self):
        rarely = random.gauss() if self.np_random.random() < 0.3 else 0
        return int(np.random.normal() + rarely + self.noise.sample() > 0)


class Marked(Coin):
    """Has a mark while it is open, and may have a process. It misbehaves at its 30th step."""

    def __init__(self, fault="", alone=False, child=False):
        if alone and marks("open-*"):
            raise RuntimeError("the device is busy")
        super().__init__()
        self.fault, self.steps, self.mark = fault, 0, mark(f"open-{uuid.uuid4()}")
        fork = multiprocessing.get_context("fork")
        self.children = [fork.Process(target=time.sleep, args=(300,))] * child
        for process in self.children:
            process.start()

    def step(self, action):
        self.steps += 1
        if self.steps == 30 and self.fault:
            mark("misbehaving")
            getattr(self, self.fault)()
        return super().step(action)

    def close(self):
        for process in self.children:
            process.terminate()
            process.join()
        os.remove(self.mark)

    def fail(self):
        raise RuntimeError("a fuse blew")

    def exit(self):
        sys.exit()

    def die(self):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
        os._exit(5)

    def hang(self):
        time.sleep(300)

    def hang_in_c(self):
        lock = ctypes.create_string_buffer(64)
        for _ in range(2):
            ctypes.CDLL(None).pthread_mutex_lock(lock)


class Remote(gym.Env):
    """Its state is in a simulator, so its own attributes look like plain data."""

    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        os.environ["SIMULATOR"] = "0"
        return np.float32([0]), {}

    def step(self, action):
        place = int(os.environ["SIMULATOR"]) + 1
        assert place <= 9, "stepped after the episode's end"
        os.environ["SIMULATOR"] = str(place)
        return np.float32([place]), 1.0, place == 9, False, {}


class Camera(Coin):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, high=255, brightness=255.0, render_mode=None):
        super().__init__()
        self.observation_space = gym.spaces.Box(0, high, (48, 48, 1))
        self.brightness, self.render_mode = brightness, render_mode

    def reset(self, **kwargs):
        super().reset(**kwargs)
        return np.zeros((48, 48, 1), np.float32), {}

    def step(self, action):
        return np.eye(48, dtype=np.float32)[..., None] * self.brightness, *super().step(action)[1:]

    def render(self):
        return np.full((4, 4, 3), self.brightness)


class Counter(gym.Env):
    """Shows its episode and its step. Odd episodes are cut off; each step pays its number."""

    observation_space = gym.spaces.Box(0, 999, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length, self.episode = length, 0

    def reset(self, *, seed=None, options=None):
        self.episode, self.at = self.episode + 1, 0
        return np.float32([self.episode, 0]), {}

    def step(self, action):
        self.at += 1
        over, cut = self.at == self.length, bool(self.episode % 2)
        info = {"is_success": self.length} if over else {}
        return np.float32([self.episode, self.at]), self.at, over and not cut, over and cut, info


def counters(mode):
    return SyncVectorEnv([lambda n=n: Counter(n) for n in (2, 3, 5)], autoreset_mode=mode)


class NoPartialReset(VectorEnv):
    """As CartPole's own vector env, it resets all of its envs or none."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    num_envs = 3
    single_observation_space, single_action_space = Counter.observation_space, Counter.action_space

    def __init__(self):
        self._envs = counters(AutoresetMode.NEXT_STEP)

    def reset(self, *, seed=None, options=None):
        return self._envs.reset(seed=seed)

    def step(self, actions):
        return self._envs.step(actions)


for kind in (Coin, GlobalCoin, Marked, Remote, Camera):
    gym.register(f"{kind.__name__}-v0", kind)
gym.register("LongCoin-v0", Coin, max_episode_steps=200_000)
gym.register("Batched-v0", vector_entry_point=lambda num_envs: SyncVectorEnv([Coin] * num_envs))
