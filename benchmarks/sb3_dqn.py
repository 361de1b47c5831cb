"""Stable-Baselines3's DQN on the equal work, run in the peers' environment: THREADS ENVS STEPS."""

import sys
import time

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

WARM_UP_STEPS = 128


def main() -> None:
    threads, num_envs, steps = map(int, sys.argv[1:])
    torch.set_num_threads(threads)
    env = VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4", num_envs, seed=0), 4)
    model = DQN(
        "CnnPolicy",
        env,
        buffer_size=10_000,
        learning_starts=WARM_UP_STEPS - 64,
        batch_size=32,
        # One update per 4 steps, whatever the number of envs.
        train_freq=max(1, 4 // num_envs),
        gradient_steps=max(1, num_envs // 4),
        exploration_initial_eps=0.01,
        exploration_final_eps=0.01,
        device="cpu",
    )
    model.learn(WARM_UP_STEPS)
    start = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    print(steps / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
