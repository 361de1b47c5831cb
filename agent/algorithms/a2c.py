"""A2C: the advantage actor-critic of Mnih et al. 2016, with its envs stepped together.

Each short rollout makes one gradient step on

    -log pi(a|s) * advantage + value_weight * (return - V(s))^2 - entropy_weight * entropy

The first term is here. actor_critic.py has the other two, and the advantages.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from agent.algorithms.actor_critic import ActorCritic
from settings import Settings
from utils.system.tensorflow_loader import tf


class A2C(ActorCritic):
    def actor_loss(
        self, log_prob: tf.Tensor, log_ratio: tf.Tensor, advantages: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        return -log_prob * advantages, {}

    def minibatches(self) -> Iterator[np.ndarray]:
        """The whole rollout, once: after a step it no longer shows the policy's own play."""
        yield np.arange(self.batch_size(self.settings))

    @classmethod
    def batch_size(cls, s: Settings) -> int:
        return s.rollout_steps * s.num_envs

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) - {"batch_size", "rollout_epochs"}
