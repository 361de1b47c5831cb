"""PQN: Q(lambda) on fresh rollouts (Gallici et al. 2025).

It has no replay and no target network. Many envs at once give the variety that a replay would,
and layer norm keeps the bootstrapped targets stable.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from agent.algorithms.base import Needs, Parts, for_q_learning
from agent.algorithms.now import Now
from agent.algorithms.on_rollouts import RolloutAlgorithm, rollout_needs
from agent.memory.returns import Batch, lambda_returns
from agent.memory.rollout import Rollout
from agent.memory.store import NO_ROW
from agent.networks.heads import HEADS
from agent.networks.heads.base import Returns
from settings import Settings
from utils.system.tensorflow_loader import tf


class PQN(RolloutAlgorithm):
    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__(settings, parts)
        model = self.model
        self.memory = Rollout(settings.rollout_steps)

        # A lambda-return is a recursion along the rollout, so `learn` works it out and feeds it.
        with tf.name_scope("td_target"):
            y = Returns.certain(model.fed("rewards"))
        with tf.name_scope("loss"):
            loss = model.head.loss(model.prediction, model.taken, y)
        model.minimize(loss, y)

    def learn(self, now: Now) -> None:
        store, rows = self.store, self.memory.take()
        steps = store.records(rows)
        # The returns are computed once, before the first update moves the weights.
        returns = lambda_returns(
            rewards=steps["reward"],
            discounts=self.settings.discount * ~steps["terminal"],
            next_values=np.array([self.outputs_at(row).q.max(axis=1) for row in rows]),
            continues=store.following(rows) != NO_ROW,
            q_lambda=now.q_lambda,
        ).ravel()
        rows, steps = rows.ravel(), steps.ravel()
        for picked in self.minibatches():
            states = store.states(steps["previous"][picked])
            batch = Batch(rows[picked], states, steps["action"][picked], returns[picked])
            self.update(batch, now)

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return super().preset_changes(preset) | dict(n_step=1, layer_norm="all")

    @staticmethod
    def needs(s: Settings) -> Needs:
        refusals = [
            (s.double, "--double needs a target network, and pqn has none"),
            (s.target_tau < 1, "--target_tau needs a target network, and pqn has none"),
            (s.munchausen, "--munchausen needs a target network, and pqn has none"),
            (s.n_step > 1, "--n_step is for fixed horizons; pqn mixes them by --q_lambda"),
            (
                HEADS[s.head].distributional,
                f"--head={s.head} needs a distribution; pqn mixes means",
            ),
        ]
        own = "q_lambda", "q_lambda_final"
        return for_q_learning(s, rollout_needs(s, Rollout(s.rollout_steps), own, refusals))
