"""n-step SARSA (Sutton and Barto 2018, section 7.2), with a target network.

Where DQN values the best next action, SARSA values the one really taken. So it learns the worth
of its own exploring policy, and can only learn from fresh play.
"""

from __future__ import annotations

import numpy as np

from agent.algorithms.base import Context, refuse
from agent.algorithms.now import Now
from agent.algorithms.on_rollouts import RolloutAlgorithm
from agent.algorithms.q_learning import QLearning
from agent.memory.returns import n_step_batch, n_step_window
from agent.memory.rollout import Rollout
from agent.memory.store import NO_ROW
from agent.networks import targets
from settings import Settings
from utils.system.tensorflow_loader import tf


class SARSA(QLearning, RolloutAlgorithm):
    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model = self.model
        self.target_network = model.copy("target")

        # y = r + discount * Q_target(s', a'), where a' was really taken in s'.
        with tf.name_scope("td_target"):
            next_states = model.fed_states("next_states")
            next_prediction = self.target_network(next_states, model.noise.fork("target"))
            next_actions = model.fed_actions("next_actions")
            rewards, discounts = model.fed("rewards"), model.fed("discounts")
            y = targets.td_target(rewards, discounts, next_prediction, next_actions)
        self.fit_to(y)
        self.update_target_op = model.follow(self.target_network, settings.target_tau)

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        return self.explorer.act(self.lazy_q(states), states, now.step)

    def learn(self, now: Now) -> None:
        s, rows = self.settings, self.memory.take().ravel()
        next_actions = self.next_actions(rows, now)
        for picked in self.minibatches():
            batch = n_step_batch(self.store, rows[picked], s.n_step, s.discount)
            batch.next_actions = next_actions[picked]
            self.update(batch, now)

    def next_actions(self, rows: np.ndarray, now: Now) -> np.ndarray:
        """The action taken after each row's n steps."""
        s, store = self.settings, self.store
        _, discounts, last = n_step_window(store, rows, s.n_step, s.discount)
        following = store.following(last)
        actions = np.where(following == NO_ROW, 0, store.records(following)["action"])
        # Where a time limit cut the game off, none was taken, so the policy is asked for one.
        if (cut_off := (following == NO_ROW) & (discounts > 0)).any():
            ends = last[cut_off]
            actions[cut_off] = self.explorer.choose(
                lambda: self.outputs_at(ends).q, store.states(ends), now.step
            )
        return actions

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        super().remember(rows, now, warming_up)
        self.update_target(self.update_target_op, now)

    @classmethod
    def new_rollout(cls, s: Settings) -> Rollout:
        """It waits n more rounds, for the last steps' rewards and next actions."""
        return Rollout(s.rollout_steps, lookahead=s.n_step)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | {"n_step", "target_update_freq", "target_tau"}

    @classmethod
    def check(cls, s: Settings) -> None:
        super().check(s)
        refuse({
            "--double splits a maximum in two, and sarsa takes no maximum": s.double,
            "--munchausen and sarsa each define the next value; pick one": s.munchausen,
        })  # fmt: skip
