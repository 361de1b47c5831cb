"""Stable-Baselines3's side of benchmarks.versus_sb3, in the peers' environment.

losses ALGORITHM FILE   prints its losses for the weights and the batch in that .npz file
speed [processes]       for each number of steps on standard input, trains PPO and prints its speed
"""

import json
import sys
import time
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

ZOO_PPO = dict(ent_coef=0.01, clip_range=0.1, learning_rate=2.5e-4, device="cpu")
LAYERS = {
    "conv1": "features_extractor.cnn.0", "conv2": "features_extractor.cnn.2",
    "conv3": "features_extractor.cnn.4", "dense4": "features_extractor.linear.0",
    "output": "action_net", "value_output": "value_net",
}  # fmt: skip


def pong(count: int, kind: Any = DummyVecEnv) -> Any:
    games = make_atari_env("ale_py:PongNoFrameskip-v4", count, seed=0, vec_env_cls=kind)
    return VecFrameStack(games, 4)


def losses(algorithm: str, path: str) -> None:
    data = np.load(path)
    size = len(data["actions"])
    if algorithm == "ppo":
        given = ZOO_PPO | {"clip_range": float(data["clip"])}
        model = PPO("CnnPolicy", pong(1), n_steps=size, batch_size=size, n_epochs=1, **given)
    else:
        model = A2C("CnnPolicy", pong(1), n_steps=size, ent_coef=0.01, vf_coef=0.25, device="cpu")
    for ours, theirs in LAYERS.items():
        kernel, layer = data[f"{ours}/kernel"], model.policy.get_submodule(theirs)
        if ours == "dense4":  # PyTorch flattens by filter, and then by place.
            kernel = kernel.reshape(49, 64, -1).swapaxes(0, 1).reshape(kernel.shape)
        kernel = kernel.transpose(3, 2, 0, 1) if kernel.ndim == 4 else kernel.T
        layer.weight.data, layer.bias.data = map(torch.tensor, (kernel, data[f"{ours}/bias"]))
    buffer = model.rollout_buffer
    buffer.observations[:, 0] = data["states"].transpose(0, 3, 1, 2)
    buffer.actions[:, 0, 0], buffer.log_probs[:, 0] = data["actions"], data["old_log_probs"]
    buffer.returns[:, 0], buffer.advantages[:, 0] = data["rewards"], data["advantages"]
    buffer.full = True
    model.set_logger(logger := Logger(None, []))
    model.train()
    logged = {key.removeprefix("train/"): float(x) for key, x in logger.name_to_value.items()}
    print(json.dumps(logged))


def speed(kind: Any) -> None:
    model = PPO("CnnPolicy", pong(8, kind), n_steps=128, batch_size=256, n_epochs=4, **ZOO_PPO)
    for line in sys.stdin:
        start = time.perf_counter()
        model.learn(int(line), reset_num_timesteps=False)
        print(int(line) / (time.perf_counter() - start), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "losses":
        losses(*sys.argv[2:])
    else:
        speed(SubprocVecEnv if "processes" in sys.argv else DummyVecEnv)
