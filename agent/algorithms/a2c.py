"""A2C: the advantage actor-critic of Mnih et al. 2016, with its envs stepped together.

Each short rollout makes one gradient step on

    -log pi(a|s) * advantage + value_weight * (return - V(s))^2 - entropy_weight * entropy

The first term is here. actor_critic.py has the other two, and the advantages.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.algorithms.actor_critic import ACTOR_CRITIC, ActorCritic, actor_critic_needs
from agent.algorithms.base import Needs
from settings import Settings
from utils.system.tensorflow_loader import tf

_ON_A_CPU: dict[str, Any] = dict(
    num_envs=32, rollout_steps=8, gae_lambda=0.9, normalize_advantages=True, learning_rate=1e-3
)
_ON_PICTURES = _ON_A_CPU | dict(learning_starts=1024, eval_sample=True)
_PRESET_CHANGES: dict[str, dict[str, Any]] = {
    "fast": _ON_PICTURES | dict(steps=1_000_000, eval_freq=1_000_000, lr_final_share=0.05),
    "a2c": dict(eval_sample=True),
    "classic": _ON_A_CPU | dict(
        num_envs=16, rollout_steps=16, discount=0.99, split_streams=True,
        learning_starts=256, learning_rate=2e-3, normalize_advantages=False,
    ),
}  # fmt: skip


class A2C(ActorCritic):
    def actor_loss(
        self, log_prob: tf.Tensor, log_ratio: tf.Tensor, advantages: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        return -log_prob * advantages, {}

    def minibatches(self) -> Iterator[np.ndarray]:
        """The whole rollout, once: after a step it no longer shows the policy's own play."""
        yield np.arange(self.settings.rollout_steps * self.settings.num_envs)

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return ACTOR_CRITIC | _PRESET_CHANGES.get(preset, _ON_PICTURES)

    @staticmethod
    def needs(s: Settings) -> Needs:
        needs = actor_critic_needs(s)
        used = tuple(
            name for name in needs.settings if name not in ("batch_size", "rollout_epochs")
        )
        return dataclasses.replace(needs, settings=used, batch_size=s.rollout_steps * s.num_envs)
