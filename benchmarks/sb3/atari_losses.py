"""Stable-Baselines3's side of losses.py on Pong. It takes a2c or ppo, and an .npz file."""

import json
import sys
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecFrameStack

ZOO_PPO = dict(ent_coef=0.01, clip_range=0.1, learning_rate=2.5e-4, device="cpu")
LAYERS = {
    "conv1": "features_extractor.cnn.0", "conv2": "features_extractor.cnn.2",
    "conv3": "features_extractor.cnn.4", "dense4": "features_extractor.linear.0",
    "output": "action_net", "value_output": "value_net",
}  # fmt: skip


def pong() -> Any:
    return VecFrameStack(make_atari_env("ale_py:PongNoFrameskip-v4", seed=0), 4)


def losses(algorithm: str, path: str) -> None:
    data = np.load(path)
    size = len(data["actions"])
    if algorithm == "ppo":
        given = ZOO_PPO | {"clip_range": float(data["clip"])}
        model = PPO("CnnPolicy", pong(), n_steps=size, batch_size=size, n_epochs=1, **given)
    else:
        model = A2C("CnnPolicy", pong(), n_steps=size, ent_coef=0.01, vf_coef=0.25, device="cpu")
    for ours, theirs in LAYERS.items():
        kernel, layer = data[f"online/{ours}/kernel"], model.policy.get_submodule(theirs)
        if ours == "dense4":  # PyTorch flattens by filter, and then by place.
            kernel = kernel.reshape(49, 64, -1).swapaxes(0, 1).reshape(kernel.shape)
        kernel = kernel.transpose(3, 2, 0, 1) if kernel.ndim == 4 else kernel.T
        layer.weight.data, layer.bias.data = map(
            torch.tensor, (kernel, data[f"online/{ours}/bias"])
        )
    buffer = model.rollout_buffer
    buffer.observations[:, 0] = data["states"].transpose(0, 3, 1, 2)
    buffer.actions[:, 0, 0], buffer.log_probs[:, 0] = data["actions"], data["old_log_probs"]
    buffer.returns[:, 0], buffer.advantages[:, 0] = data["rewards"], data["advantages"]
    buffer.full = True
    model.set_logger(logger := Logger(None, []))
    model.train()
    logged = {key.removeprefix("train/"): float(x) for key, x in logger.name_to_value.items()}
    print(json.dumps(logged))


if __name__ == "__main__":
    losses(*sys.argv[1:])
