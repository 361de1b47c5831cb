"""Stable-Baselines3's side of speed.py. Given a case's name, it prints the seconds of that work.

Its DQN has the library's default network for each kind of observation.
"""

import sys
import time

from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack

CALLS = 1000


def seconds(case: str) -> float:
    start = time.perf_counter()
    if case == "call-picture":
        env = VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4"), 4)
    else:
        env = make_vec_env("MountainCar-v0", 16 if case.startswith("evaluate") else 1)
    kind = "CnnPolicy" if case == "call-picture" else "MlpPolicy"
    model, observation = DQN(kind, env, buffer_size=1000, device="cpu"), env.reset()[0]
    start = start if case == "start-vector" else time.perf_counter()
    if case == "start-vector":
        model.learn(32)
    elif case.startswith("evaluate"):
        evaluate_policy(model, env, 10 if case == "evaluate-small" else 1000)
    else:
        for _ in range(CALLS):
            model.predict(observation, deterministic=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(seconds(sys.argv[1]))
