"""What stepping costs, here and elsewhere.

Each part steps 32 envs as training does, with no learning.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from agent.runs.new_settings import new_settings
from agent.training import build
from benchmarks.runner import Benchmark, Result

ENVS = 32
SPACES: dict[str, gym.Space[Any]] = {
    "Vector": spaces.Box(-1, 1, (8,)),
    "Grid": spaces.Box(0, 9, (7, 7, 3), np.uint8),
    "Dict": spaces.Dict(
        map=spaces.Box(0, 9, (7, 7, 3), np.uint8),
        heading=spaces.Discrete(4),
        speed=spaces.Box(-1, 1, (3,)),
    ),
}


class Still(gym.Env[Any, Any]):
    """Shows one observation, and does nothing but `pause`."""

    def __init__(self, space: str = "Vector", pause: float = 0.0) -> None:
        self.observation_space, self.action_space = SPACES[space], spaces.Discrete(2)
        self._shown, self._pause = self.observation_space.sample(), pause

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._shown, {}

    def step(self, action: Any) -> Any:
        if self._pause:
            time.sleep(self._pause)
        return self._shown, 0.0, False, False, {}


STILL = "benchmarks.stepping:Still-v0"
if "Still-v0" not in gym.registry:
    gym.register("Still-v0", "benchmarks.stepping:Still", max_episode_steps=200)


def least_seconds(work: Callable[[], object], rounds: int, clock: Callable[[], float]) -> float:
    """For one call, in the best of five turns."""
    turns = []
    for _ in range(5):
        start = clock()
        for _ in range(rounds):
            work()
        turns.append((clock() - start) / rounds)
    return min(turns)


def round_seconds(
    rounds: int, *where: Any, clock: Callable[[], float] = time.perf_counter, **flags: Any
) -> float:
    settings, _ = new_settings({"env": STILL, "num_envs": ENVS} | flags)
    with contextlib.closing(build.open_group(settings, *where)) as group:
        envs, rng = build.make_envs(settings, group), np.random.default_rng(0)
        return least_seconds(lambda: envs.step(rng.integers(2, size=ENVS)), rounds, clock)


def bare_seconds(name: str, **kwargs: Any) -> float:
    """The CPU time of a round in the envs' own code."""
    envs = [gym.make(name, disable_env_checker=True, **kwargs) for _ in range(ENVS)]
    rng = np.random.default_rng(0)
    for env in envs:
        env.reset()

    def play() -> None:
        for env, action in zip(envs, rng.integers(2, size=ENVS).tolist(), strict=True):
            if any(env.step(action)[2:4]):
                env.reset()

    return least_seconds(play, 200, time.process_time)


def overhead() -> dict[str, float]:
    """Microseconds of CPU time that we add to a step."""
    timed: dict[str, Any] = dict(clock=time.process_time, env_workers=0)
    added = {
        "CartPole": round_seconds(200, env="CartPole-v1", **timed) - bare_seconds("CartPole-v1")
    }
    for space in SPACES:
        seconds = round_seconds(200, env_kwargs=f'{{"space": "{space}"}}', **timed)
        added[space] = seconds - bare_seconds(STILL, space=space)
    return {name: round(seconds / ENVS * 1e6, 1) for name, seconds in added.items()}


def slow() -> dict[str, float]:
    """Steps a second of an env that sleeps for 20 ms in each."""
    alone = ENVS / round_seconds(1, env_kwargs='{"pause": 0.02}', env_workers=0)
    spread = ENVS / round_seconds(30, env_kwargs='{"pause": 0.02}')
    return {"one_process": round(alone), "auto": round(spread), "ratio": round(spread / alone, 1)}


def ray() -> dict[str, float]:
    """Milliseconds for a round of an env that does nothing, on two loopback nodes."""
    from agent.envs import remote

    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # As for any Ray on loopback.
    seconds = {f"{n}_local_workers": round_seconds(100, env_workers=n) for n in (0, 2)}
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.two_nodes", folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as nodes:
            assert nodes.stdout
            with remote.connect(nodes.stdout.readline().split()[0].decode()) as cluster:
                seconds["2_ray_actors"] = round_seconds(100, None, cluster, env_workers=2)
    return {name: round(1000 * value, 2) for name, value in seconds.items()}


CASES = {part.__name__: part for part in (overhead, slow, ray)}


def trial(case: str, seed: int) -> Result:
    return CASES[case]()


BENCHMARK = Benchmark(trial, list(CASES), [0], is_timed=True)
