"""Stable-Baselines3's side of losses.py on Hopper. It takes sac or ppo, and an .npz file."""

import json
import sys
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples


class Spaces(gym.Env[Any, Any]):
    """Of the batch's shapes. It is never stepped."""

    def __init__(self, data: Any) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, data["states"].shape[1:])
        self.action_space = gym.spaces.Box(-1, 1, data["actions"].shape[1:])


def load(layer: Any, data: Any, name: str, columns: slice = slice(None)) -> None:
    layer.weight.data = torch.tensor(data[f"{name}/kernel"][:, columns].T.copy())
    layer.bias.data = torch.tensor(data[f"{name}/bias"][columns].copy())


def logged_by(model: Any, *arguments: int) -> dict[str, float]:
    model.set_logger(logger := Logger(None, []))
    model.train(*arguments)
    return {key.removeprefix("train/"): float(x) for key, x in logger.name_to_value.items()}


def sac(data: Any) -> dict[str, float]:
    """With a learning rate of 0, so that every loss is taken at the given weights."""
    model = SAC("MlpPolicy", Spaces(data), learning_rate=0.0, buffer_size=1, device="cpu")
    model.log_ent_coef.data = torch.tensor(data["log_alpha"][None])
    load(model.actor.latent_pi[0], data, "online/dense1")
    load(model.actor.latent_pi[2], data, "online/dense2")
    load(model.actor.mu, data, "online/output", slice(0, None, 2))
    load(model.actor.log_std, data, "online/output", slice(1, None, 2))
    for prefix, critics in (("", model.critic), ("target_", model.critic_target)):
        for number, critic in enumerate(critics.q_networks, start=1):
            for index, name in enumerate(("dense1", "dense2", "output")):
                load(critic[2 * index], data, f"{prefix}critic{number}/{name}")
    arrays = [data[name] for name in ("states", "actions", "next_states")]
    arrays += [data["discounts"][:, None] == 0, data["rewards"][:, None]]
    batch = ReplayBufferSamples(*(torch.tensor(x, dtype=torch.float32) for x in arrays))
    noises = [torch.tensor(data[name]) for name in ("actions_noise", "next_actions_noise")]
    with (
        mock.patch.object(model.replay_buffer, "sample", return_value=batch),
        mock.patch("torch.distributions.normal._standard_normal", side_effect=noises),
    ):
        return logged_by(model, 1)


def ppo(data: Any) -> dict[str, float]:
    size = len(data["actions"])
    model = PPO(
        "MlpPolicy", Spaces(data), n_steps=size, batch_size=size, n_epochs=1, ent_coef=0.01,
        clip_range=float(data["clip"]), policy_kwargs={"net_arch": [64]}, device="cpu",
    )  # fmt: skip
    policy, buffer = model.policy, model.rollout_buffer
    load(policy.mlp_extractor.policy_net[0], data, "online/dense1")
    load(policy.mlp_extractor.value_net[0], data, "online/value_dense1")
    load(policy.action_net, data, "online/output")
    load(policy.value_net, data, "online/value_output")
    policy.log_std.data = torch.tensor(data["online/log_std"])
    buffer.observations[:, 0], buffer.actions[:, 0] = data["states"], data["actions"]
    buffer.returns[:, 0], buffer.advantages[:, 0] = data["rewards"], data["advantages"]
    buffer.log_probs[:, 0], buffer.full = data["old_log_probs"], True
    return logged_by(model)


if __name__ == "__main__":
    print(json.dumps({"sac": sac, "ppo": ppo}[sys.argv[1]](np.load(sys.argv[2]))))
