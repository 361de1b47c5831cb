"""DQN: Q-learning from a replay, with a target network (Mnih et al. 2015, Algorithm 1).

The switches are its descendants: --double (van Hasselt et al. 2016), --per (Schaul et al. 2016),
--n_step, and --munchausen (Vieillard et al. 2020). With --dueling, --noisy and --head=c51, which
belong to the network, they add up to Rainbow.
"""

from __future__ import annotations

import numpy as np

from agent.algorithms.base import Algorithm, Context
from agent.algorithms.dqn_lambda import DQNLambda
from agent.algorithms.now import Now
from agent.algorithms.q_learning import REPLAY_SETTINGS, QLearning
from agent.memory.replay import PrioritizedReplay, ReplaySettings, UniformReplay
from agent.networks import targets
from agent.networks.heads.base import Returns
from settings import Settings, pick
from utils.system.tensorflow_loader import tf


class DQN(QLearning):
    replays = takes_datasets = True

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model = self.model

        # The replay memory D, and the target network, which starts as a copy of the online one.
        replay = PrioritizedReplay if settings.per else UniformReplay
        self.memory = replay(self.store, pick(ReplaySettings, settings), self.rng)
        self.target_network = model.copy("target")
        self.forward = self.forward_pass(
            self.target_network if settings.actor_lag else model.online
        )

        with tf.name_scope("td_target"):
            y = self.td_target()
        self.fit_to(y)
        self.update_target_op = model.follow(self.target_network, settings.target_tau)

    def td_target(self) -> Returns:
        """y = r + discount * max_a' Q_target(s', a'). The discount is 0 where the game ended."""
        s, model, noise = self.settings, self.model, self.model.noise
        rewards, discounts = model.fed("rewards"), model.fed("discounts")
        next_states = model.fed_states("next_states")
        next_prediction = self.target_network(next_states, noise.fork("target"))

        # A maximum over noisy estimates is too high. Double DQN lets one network choose a' and
        # the other value it, so that their errors do not add up.
        chooser = model.online(next_states, noise.fork("double")) if s.double else next_prediction

        if s.munchausen:
            # A softmax takes the maximum's place, and unlikely actions lose some reward.
            temperature = s.munchausen_temperature
            next_policy, entropy = targets.soft_policy(chooser.q, temperature)
            q = self.target_network(model.seen, noise.fork("munchausen")).q
            bonus = targets.munchausen_bonus(
                q, model.taken, temperature, s.munchausen_scale, s.munchausen_clip
            )
            rewards = (rewards + bonus) + discounts * entropy
        else:
            next_policy = targets.greedy_policy(chooser.q)
        return targets.td_target(rewards, discounts, next_prediction, next_policy)

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        """With probability epsilon a random action, otherwise argmax_a Q(s, a)."""
        return self.explorer.act(lambda: self.forward(states).q, states, now.step)

    def can_learn(self, now: Now) -> bool:
        return now.times(self.settings.train_freq) > 0 and self.memory.can_sample()

    def learn(self, now: Now) -> None:
        """Every --train_freq steps, one gradient step on a random minibatch from D."""
        for _ in range(now.times(self.settings.train_freq)):
            batch = self.memory.sample(self.schedules.beta(now.step))
            errors = self.updater.update(batch, now)
            self.memory.update_priorities(batch.rows, errors)

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        """The new transitions join D. Now and then the target network takes the online weights."""
        self.memory.end_round()
        self.update_target(self.update_target_op, now)

    @classmethod
    def store_capacity(cls, s: Settings) -> int:
        return pick(ReplaySettings, s).store_capacity(s.frame_stack)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | REPLAY_SETTINGS | ({"block_steps"} if cls is DQN else set())

    @classmethod
    def acts_from_a_copy(cls, s: Settings) -> bool:
        return s.actor_lag

    @classmethod
    def form(cls, s: Settings) -> type[Algorithm]:
        """A user's subclass runs as it is written, on single transitions."""
        return DQNLambda if s.block_steps and cls is DQN else cls
