"""Behaviour cloning: supervised learning of a dataset's actions from its states (Pomerleau 1988).

It never looks at a reward, so it copies poor play as faithfully as good play. That makes it the
baseline which a method for offline reinforcement learning has to beat.
"""

from __future__ import annotations

import numpy as np

from agent.algorithms.base import Algorithm, Context, refuse, refuse_q_learning
from agent.algorithms.now import Now
from agent.memory.returns import Batch
from agent.networks.distributions import distribution
from agent.networks.heads import HEADS
from agent.networks.heads.base import Loss
from settings import Settings
from utils.system.tensorflow_loader import tf


class BC(Algorithm):
    replays = takes_datasets = is_offline = True
    default_head = "actor"
    needs_numbered_actions = False

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model = self.model
        # The loss is -log pi(a|s): cross-entropy for a discrete action, and for a continuous one
        # the squared error over a learned variance.
        with tf.name_scope("loss"):
            loss = -distribution(context.actions, model.prediction.q).log_prob(model.actions)
        model.minimize(Loss(loss, loss), estimate=tf.zeros_like(loss))  # It estimates no value.

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        raise NotImplementedError("behaviour cloning takes no step in the env")

    def can_learn(self, now: Now) -> bool:
        return True

    def learn(self, now: Now) -> None:
        """Every --train_freq steps, one gradient step on a random minibatch of the dataset."""
        for _ in range(now.times(self.settings.train_freq)):
            rows = self.rng.choice(self.store.dataset_steps, self.settings.batch_size)
            steps = self.store.records(rows)
            states = self.store.states(steps["previous"])
            self.updater.update(Batch(rows, states, steps["action"], steps["reward"]), now)

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        """It has no experience of its own."""

    @classmethod
    def store_capacity(cls, s: Settings) -> int:
        return 1

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | {"batch_size", "train_freq"}

    @classmethod
    def check(cls, s: Settings) -> None:
        refuse_q_learning(s, "per", "actor_lag")
        head = HEADS[s.head]
        refuse({
            "bc learns from recorded episodes; give --dataset": not s.dataset,
            "bc only learns --offline; to play on from its weights, give --algorithm=ppo and "
            "--init_from": not s.offline,
            f"bc's policy is --head=actor, not {s.head}": head.has_value or head.is_squashed,
            "--recurrent learns from rollouts, and bc has none": s.recurrent,
        })  # fmt: skip
