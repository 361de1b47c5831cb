"""Stable-Baselines3's side of equal_work.py. Its arguments are ALGORITHM THREADS ENVS [processes].

For each number of steps on standard input, it trains that long and prints the steps per second.
"""

import sys
import time
from typing import Any

import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack


def make_model(algorithm: str, num_envs: int) -> Any:
    if algorithm == "sac":
        return SAC("MlpPolicy", "Pendulum-v1", learning_starts=32, device="cpu")
    kind = SubprocVecEnv if "processes" in sys.argv else DummyVecEnv
    games = make_atari_env("ale_py:PongNoFrameskip-v4", num_envs, seed=0, vec_env_cls=kind)
    if algorithm == "ppo":
        return PPO(
            "CnnPolicy", VecFrameStack(games, 4), n_steps=128, batch_size=256, n_epochs=4,
            ent_coef=0.01, clip_range=0.1, learning_rate=2.5e-4, device="cpu",
        )  # fmt: skip
    return DQN(  # One update for every 4 steps, whatever the number of envs.
        "CnnPolicy", VecFrameStack(games, 4), buffer_size=10_000, learning_starts=32, batch_size=32,
        train_freq=max(1, 4 // num_envs), gradient_steps=max(1, num_envs // 4),
        exploration_initial_eps=0.01, exploration_final_eps=0.01, device="cpu",
    )  # fmt: skip


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[2]))
    model = make_model(sys.argv[1], int(sys.argv[3]))
    for line in sys.stdin:
        start = time.perf_counter()
        model.learn(int(line), reset_num_timesteps=False)
        print(int(line) / (time.perf_counter() - start), flush=True)
