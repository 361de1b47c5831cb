"""PPO: proximal policy optimisation, with the clipped objective (Schulman et al. 2017).

It learns from each rollout several times. By then the policy is no longer the one that played, so
each advantage is weighed by ratio = pi(a|s) / pi_old(a|s), and the loss is

    -min(ratio * advantage, clip(ratio, 1 - ppo_clip, 1 + ppo_clip) * advantage)

An action that has already moved far enough the right way then gives no gradient. actor_critic.py
adds the critic's error and the entropy bonus, and works out the advantages.
"""

from __future__ import annotations

from typing import Any

from agent.algorithms.actor_critic import ACTOR_CRITIC, ActorCritic, actor_critic_needs
from agent.algorithms.base import Needs
from agent.algorithms.now import Now
from agent.memory.returns import Batch
from agent.networks import losses
from settings import Settings
from utils.system.tensorflow_loader import tf

_ON_A_CPU: dict[str, Any] = dict(
    num_envs=32, rollout_steps=32, rollout_epochs=3, batch_size=256, gae_lambda=0.9,
    normalize_advantages=True, learning_rate=1e-3,
)  # fmt: skip
_ON_PICTURES = _ON_A_CPU | dict(learning_starts=1024, eval_sample=True)
_PRESET_CHANGES: dict[str, dict[str, Any]] = {
    "fast": _ON_PICTURES | dict(steps=600_000, eval_freq=600_000, lr_final_share=0.05),
    "ppo": dict(eval_sample=True),
    "classic": _ON_A_CPU | dict(
        rollout_epochs=4, gae_lambda=0.95, discount=0.99, split_streams=True,
        learning_starts=256, learning_rate=3e-3,
    ),
}  # fmt: skip


class PPO(ActorCritic):
    def actor_loss(
        self, log_prob: tf.Tensor, log_ratio: tf.Tensor, advantages: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        ratio, clip = tf.exp(log_ratio), self.model.fed_number("clip")
        clip_share = tf.cast(tf.abs(ratio - 1) > clip, tf.float32)
        return losses.clipped_surrogate(ratio, advantages, clip), {"clip_share": clip_share}

    def update(self, batch: Batch, now: Now, **more: Any) -> None:
        super().update(batch, now, clip=now.ppo_clip, **more)

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return ACTOR_CRITIC | _PRESET_CHANGES.get(preset, _ON_PICTURES)

    @staticmethod
    def needs(s: Settings) -> Needs:
        return actor_critic_needs(s, ("ppo_clip", "ppo_clip_final"))
