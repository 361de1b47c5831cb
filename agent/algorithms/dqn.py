"""DQN: Q-learning from a replay, with a target network (Mnih et al. 2015, Algorithm 1).

The switches are its descendants: --double (van Hasselt et al. 2016), --per (Schaul et al. 2016),
--n_step, and --munchausen (Vieillard et al. 2020). With --dueling, --noisy and --head=c51, which
belong to the network, they add up to Rainbow.
"""

from __future__ import annotations

import numpy as np

from agent.algorithms.base import Algorithm, Needs, Parts
from agent.algorithms.dqn_lambda import DQNLambda
from agent.algorithms.now import Now
from agent.algorithms.on_replay import replay_needs
from agent.memory.replay import PrioritizedReplay, ReplaySettings, UniformReplay
from agent.networks import targets
from agent.networks.heads.base import Returns
from settings import Settings, pick
from utils.system.tensorflow_loader import tf


class DQN(Algorithm):
    memory: UniformReplay
    replays_blocks = True

    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__(settings, parts)
        model = self.model

        # The replay memory D, and the target network, which starts as a copy of the online one.
        replay = PrioritizedReplay if settings.per else UniformReplay
        self.memory = replay(self.store, pick(ReplaySettings, settings), self.rng)
        self.target_network = model.copy("target")
        self.q_values = self.q_function(self.target_network if settings.actor_lag else model.online)

        # The gradient step is on (y - Q(s, a))^2, or the head's counterpart of it.
        with tf.name_scope("td_target"):
            y = self._td_target()
        with tf.name_scope("loss"):
            loss = model.head.loss(model.prediction, model.taken, y)
            if settings.per:  # Undoes the bias of drawing some transitions more often.
                loss = loss._replace(values=loss.values * model.fed("weights"))
        model.minimize(loss, y)
        self.update_target_op = model.follow(self.target_network, settings.target_tau)

    def _td_target(self) -> Returns:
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
        return self.explorer.act(self.q_values, states, now)

    def remember(self, rows: np.ndarray, warming_up: bool) -> None:
        """The transitions are in the store already; from now on D may draw them."""
        self.memory.end_round()

    def can_learn(self, now: Now) -> bool:
        return now.times(self.settings.train_freq) > 0 and self.memory.can_sample()

    def learn(self, now: Now) -> None:
        """Every --train_freq steps, one gradient step on a random minibatch from D."""
        for _ in range(now.times(self.settings.train_freq)):
            batch = self.memory.sample(now.per_beta)
            errors = self.updater.update(batch, now)
            self.memory.update_priorities(batch.rows, errors)

    def end_round(self, now: Now) -> None:
        """Every --target_update_freq steps, the target network takes the online weights."""
        for _ in range(now.times(self.settings.target_update_freq)):
            self.updater.run([self.update_target_op])

    @staticmethod
    def needs(s: Settings) -> Needs:
        return replay_needs(s, pick(ReplaySettings, s).store_capacity(s.frame_stack))

    @classmethod
    def form(cls, s: Settings) -> type[Algorithm]:
        return DQNLambda if s.block_steps else cls
