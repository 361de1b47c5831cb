"""Stable-Baselines3's DQN as a contender, in the peers' environment: THREADS ENVS [processes].

For each number of steps on standard input, it trains that long and prints the steps per second.
"""

import sys
import time

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack


def main() -> None:
    threads, num_envs = map(int, sys.argv[1:3])
    torch.set_num_threads(threads)
    kind = SubprocVecEnv if "processes" in sys.argv else DummyVecEnv
    games = make_atari_env("ale_py:PongNoFrameskip-v4", num_envs, seed=0, vec_env_cls=kind)
    model = DQN(
        "CnnPolicy",
        VecFrameStack(games, 4),
        buffer_size=10_000,
        learning_starts=32,
        batch_size=32,
        # One update per 4 steps, whatever the number of envs.
        train_freq=max(1, 4 // num_envs),
        gradient_steps=max(1, num_envs // 4),
        exploration_initial_eps=0.01,
        exploration_final_eps=0.01,
        device="cpu",
    )
    for line in sys.stdin:
        start = time.perf_counter()
        model.learn(int(line), reset_num_timesteps=False)
        print(int(line) / (time.perf_counter() - start), flush=True)


if __name__ == "__main__":
    main()
