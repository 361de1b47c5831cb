"""What A2C and PPO share. They differ in the actor's loss, and in how often a rollout is used.

The actor is a softmax over each discrete part of an action, and a Gaussian over the continuous
ones. The critic is the state's value V. An action becomes likelier if its advantage is positive,
that is, if what followed it was better than V expected.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from agent.algorithms.base import Context, refuse, refuse_q_learning
from agent.algorithms.now import Now
from agent.algorithms.on_rollouts import RolloutAlgorithm
from agent.memory.returns import Batch, lambda_returns
from agent.memory.store import NO_ROW
from agent.networks.distributions import distribution
from agent.networks.heads import HEADS
from agent.networks.heads.base import Returns
from settings import Settings
from utils.system.tensorflow_loader import tf


class ActorCritic(RolloutAlgorithm):
    default_head = "policy"
    needs_numbered_actions = False

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model = self.model
        # For each round of the rollout, [2, env]: V(s) and log pi(a|s), as they were when acting.
        self._acted: list[np.ndarray] = []
        self.updater.expect("explained_variance")

        with tf.name_scope("loss"):
            y = Returns.certain(model.fed("rewards"))
            policy = distribution(context.actions, model.prediction.q)
            log_prob = policy.log_prob(model.actions)
            log_ratio = log_prob - model.fed("old_log_probs")
            actor, measures = self.actor_loss(log_prob, log_ratio, model.fed("advantages"))
            critic = model.head.loss(model.prediction, model.taken, y)
            entropy = policy.entropy()
            total = (
                actor + settings.value_weight * critic.values - settings.entropy_weight * entropy
            )
            # An estimate of KL(old policy, new policy) that is never negative.
            kl = tf.math.expm1(log_ratio) - log_ratio
        measures |= dict(policy_loss=actor, value_loss=critic.values, entropy=entropy, kl=kl)
        model.minimize(critic._replace(values=total), y, **measures)

    @abstractmethod
    def actor_loss(
        self, log_prob: tf.Tensor, log_ratio: tf.Tensor, advantages: tf.Tensor
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """One value for each example, and any measures of its own for the curves."""

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        outputs = self.observe(states)
        policy = outputs.policy(self.context.actions)
        actions = policy.sample(self.context.acting_rng)
        self._acting = np.array([outputs.value, policy.log_prob(actions)], np.float32)
        return actions

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        super().remember(rows, now, warming_up)
        if not warming_up:
            self._acted.append(self._acting)

    def learn(self, now: Now) -> None:
        rows = self.memory.take()
        (values, log_probs), self._acted = np.stack(self._acted, axis=1), []
        returns = self.returns(rows, values)
        advantages = returns - values
        if spread := returns.var():
            self.updater.note(explained_variance=1 - advantages.var() / spread)

        for picked in self.minibatches():
            steps = self.store.records(rows.flat[picked])
            states = self.store.states(steps["previous"])
            batch = Batch(rows.flat[picked], states, steps["action"], returns.flat[picked])
            chosen = advantages.flat[picked]
            if self.settings.normalize_advantages and len(chosen) > 1:
                chosen = (chosen - chosen.mean()) / (chosen.std(ddof=1) + 1e-8)
            self.update(batch, now, advantages=chosen, old_log_probs=log_probs.flat[picked])

    def returns(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """V plus the generalised advantage (Schulman et al. 2016), which is the lambda-return."""
        steps, continues = self.store.records(rows), self.store.following(rows) != NO_ROW
        next_values = np.roll(values, -1, axis=0)
        unvalued = ~continues & ~steps["terminal"]  # Cut off by a time limit, or the rollout's end.
        unvalued[-1] = True
        next_values[unvalued] = self.outputs_at(rows[unvalued]).value
        discounts = self.settings.discount * ~steps["terminal"]
        return lambda_returns(
            steps["reward"], discounts, next_values, continues, self.settings.gae_lambda
        )

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"acted": np.array(self._acted, np.float32)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._acted = list(state.pop("acted"))
        super().set_state(state)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        own = {"gae_lambda", "normalize_advantages", "entropy_weight", "value_weight"}
        return super().uses(s) | own

    @classmethod
    def check(cls, s: Settings) -> None:
        refuse_q_learning(s)
        refuse({f"--head={s.head} is for --algorithm=sac": HEADS[s.head].is_squashed})
        refuse({f"--head={s.head} is for --algorithm=bc": not HEADS[s.head].has_value})
        for_q = {"target_tau": s.target_tau < 1, f"head={s.head}": not HEADS[s.head].is_policy}
        refuse({f"--{flag} is for Q-learning, not {s.algorithm}": x for flag, x in for_q.items()})
        refuse({f"{s.algorithm} takes --gae_lambda in place of --n_step": s.n_step > 1})
        super().check(s)
