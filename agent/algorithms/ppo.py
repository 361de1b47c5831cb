"""PPO: proximal policy optimisation, with the clipped objective (Schulman et al. 2017).

It learns from each rollout several times. By then the policy is no longer the one that played, so
each advantage is weighed by ratio = pi(a|s) / pi_old(a|s), and the loss is

    -min(ratio * advantage, clip(ratio, 1 - ppo_clip, 1 + ppo_clip) * advantage)

An action that has already moved far enough the right way then gives no gradient. actor_critic.py
adds the critic's error and the entropy bonus, and works out the advantages.
"""

from __future__ import annotations

from typing import Any

from agent.algorithms.actor_critic import ActorCritic
from agent.algorithms.now import Now
from agent.memory.returns import Batch
from agent.networks import losses
from settings import Settings
from utils.system.tensorflow_loader import tf


class PPO(ActorCritic):
    def actor_loss(
        self, log_prob: tf.Tensor, log_ratio: tf.Tensor, advantages: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        ratio, clip = tf.exp(log_ratio), self.model.fed_number("clip")
        clip_share = tf.cast(tf.abs(ratio - 1) > clip, tf.float32)
        return losses.clipped_surrogate(ratio, advantages, clip), {"clip_share": clip_share}

    def update(self, batch: Batch, now: Now, **more: Any) -> None:
        clip = self.schedules.moving(self.settings.ppo_clip, self.settings.ppo_clip_final, now.step)
        super().update(batch, now, clip=clip, **more)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | {"ppo_clip", "ppo_clip_final"}
