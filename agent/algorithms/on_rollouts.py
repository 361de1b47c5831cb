"""What the algorithms with no replay share: each learns from a fresh rollout, then drops it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.algorithms.base import Algorithm, Needs, head_name
from agent.algorithms.now import Now
from agent.memory.rollout import Rollout, minibatches
from settings import Settings

# With no replay, all variety must come from the latest play: our presets gather more of it for
# each update, and explore more.
_PRESET_CHANGES: dict[str, dict[str, Any]] = {
    "tiny": dict(
        rollout_steps=128, rollout_epochs=4, q_lambda=0.9, epsilon_final=0.1, epsilon_steps=50_000,
        lr_steps=600_000, steps=600_000,
    ),
    "classic": dict(
        num_envs=32, rollout_epochs=4, batch_size=128, q_lambda=0.9, learning_rate=2e-3,
        epsilon_final=0.1, lr_steps=300_000, steps=300_000, eval_freq=10_000,
    ),
}  # fmt: skip
_PRESET_CHANGES["fast"] = _PRESET_CHANGES["tiny"]


class RolloutAlgorithm(Algorithm):
    memory: Rollout
    suits_our_recipes = False

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return _PRESET_CHANGES.get(preset, {})

    def remember(self, rows: np.ndarray, warming_up: bool) -> None:
        if not warming_up:
            self.memory.add_round(rows)

    def can_learn(self, now: Now) -> bool:
        return self.memory.is_ready

    def minibatches(self, count: int) -> Iterator[np.ndarray]:
        return minibatches(count, self.settings.batch_size, self.settings.rollout_epochs, self.rng)


def rollout_needs(
    s: Settings, rollout: Rollout, settings: tuple[str, ...], refusals: list[tuple[bool, str]]
) -> Needs:
    return Needs(
        store_capacity=rollout.store_capacity(s.num_envs, s.frame_stack),
        to_save_memory="--num_envs or --rollout_steps",
        settings=("rollout_steps", "rollout_epochs", *settings),
        refusals=[
            (s.per, f"--per needs a replay, and {s.algorithm} has none"),
            (s.actor_lag, f"--actor_lag is for dqn; {s.algorithm} learns from its latest policy"),
            *refusals,
        ],
        memory_name="Rollout",
        method_name=head_name(s) + s.algorithm.upper(),
        batches=f"from rollouts of {s.rollout_steps}",
    )
