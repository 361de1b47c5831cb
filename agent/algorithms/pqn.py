"""PQN: Q(lambda) on fresh rollouts (Gallici et al. 2025).

It has no replay and no target network. Many envs at once give the variety that a replay would,
and layer norm keeps the bootstrapped targets stable.
"""

from __future__ import annotations

import numpy as np

from agent.algorithms.base import Context, refuse
from agent.algorithms.now import Now
from agent.algorithms.on_rollouts import RolloutAlgorithm
from agent.algorithms.q_learning import QLearning
from agent.memory.returns import Batch, lambda_returns
from agent.memory.store import NO_ROW
from agent.networks.heads import HEADS
from agent.networks.heads.base import Returns
from settings import Settings


class PQN(QLearning, RolloutAlgorithm):
    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        # A lambda-return is a recursion along the rollout, so `learn` works it out and feeds it.
        self.fit_to(Returns.certain(self.model.fed("rewards")))

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        return self.explorer.act(self.lazy_q(states), states, now.step)

    def learn(self, now: Now) -> None:
        s, store, rows = self.settings, self.store, self.memory.take()
        steps = store.records(rows)
        # The returns are computed once, before the first update moves the weights.
        returns = lambda_returns(
            rewards=steps["reward"],
            discounts=s.discount * ~steps["terminal"],
            next_values=np.array([self.outputs_at(row).q.max(axis=1) for row in rows]),
            continues=store.following(rows) != NO_ROW,
            q_lambda=self.schedules.moving(s.q_lambda, s.q_lambda_final, now.step),
        ).ravel()
        rows, steps = rows.ravel(), steps.ravel()
        for picked in self.minibatches():
            states = store.states(steps["previous"][picked])
            batch = Batch(rows[picked], states, steps["action"][picked], returns[picked])
            self.update(batch, now)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | {"q_lambda", "q_lambda_final"}

    @classmethod
    def check(cls, s: Settings) -> None:
        super().check(s)
        refuse({
            "--double needs a target network, and pqn has none": s.double,
            "--target_tau needs a target network, and pqn has none": s.target_tau < 1,
            "--munchausen needs a target network, and pqn has none": s.munchausen,
            "--n_step is for fixed horizons; pqn mixes them by --q_lambda": s.n_step > 1,
            f"--head={s.head} needs a distribution; pqn mixes means": HEADS[s.head].distributional,
        })  # fmt: skip
