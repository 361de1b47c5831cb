"""DQN(lambda): DQN on lambda-returns, which are computed ahead and kept (Daley and Amato 2019).

This is DQN under --block_steps. It replays blocks of consecutive steps. One pass of the target
network over a block values all of its states, and Peng's Q(lambda) then gives each step a return:

    G[t] = r[t] + discount * ((1 - lambda) * max_a Q_target(s[t+1], a) + lambda * G[t+1])

A reward so reaches many earlier steps at once, for the cost of a one-step target. The returns
gathered between two target updates are shuffled, and learned once between the next two.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agent import seeds
from agent.algorithms.base import Context
from agent.algorithms.now import Now
from agent.algorithms.q_learning import REPLAY_SETTINGS, QLearning
from agent.memory.blocks import BlockReplay, Blocks, BlockSettings
from agent.memory.kept_returns import KeptReturns
from agent.memory.returns import Batch, truncated_lambda_returns
from agent.memory.store import rows_per_round
from agent.networks import targets
from agent.networks.heads.base import Returns
from settings import Settings, pick
from utils.system.tensorflow_loader import tf

_MIN_IMAGES_TO_SPLIT_BATCH = 16


class DQNLambda(QLearning):
    replays = takes_datasets = True

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model = self.model
        self.memory = BlockReplay(self.store, pick(BlockSettings, settings), self.rng)
        self.target_network = model.copy("target")
        actor = self.target_network if settings.actor_lag else context.helper.steady(model)
        self.forward = self.forward_pass(actor)

        # The passes that value a block's states.
        with tf.name_scope("td_target"):
            self._states = model.inputs.placeholder("block_states")
            seen = model.inputs(self._states)
            valued = self.target_network(seen, model.noise.fork("target"))
            atoms, probs = valued.atoms, valued.probs
            if not model.head.distributional:  # Only the mean is needed.
                atoms, probs = valued.q[:, :, None], tf.ones_like(valued.q)[:, :, None]
            self._target = [valued.q, atoms, probs]
            if settings.double:
                self._online_q = context.helper.steady(model)(seen, model.noise.fork("double")).q

        # The updates are fed returns that are already worked out.
        self.kept = KeptReturns(atoms.shape[2], settings.batch_size, self.rng)
        self.fit_to(Returns(*(model.fed(x, shape=atoms.shape[2:]) for x in ("rewards", "probs"))))
        self.update_target_op = model.follow(self.target_network, settings.target_tau)

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        return self.explorer.act(lambda: self.forward(states).q, states, now.step)

    def can_learn(self, now: Now) -> bool:
        return self.memory.can_sample()

    def learn(self, now: Now) -> None:
        """Learns from kept returns, and works out those of some more blocks for the next phase."""
        if (blocks := self._draw_blocks(now)) is None:
            return self._update(now)

        # A step's next state is the next step's state, and is valued only once.
        ends = np.array([self.store.previous(blocks.rows), blocks.rows])
        rows, indices = np.unique(ends, return_inverse=True)
        before, after = indices.reshape(ends.shape)
        target, *online = self.context.helper.run(lambda: self._update(now), self._passes(rows))
        q, atoms, probs = target
        chooser = np.concatenate([part for (part,) in online]) if self.settings.double else q

        # As in dqn.py: the policy in the next state, and what is added to a step's own reward.
        s, steps = self.settings, self.store.records(blocks.rows)
        taken = steps["action"][..., None] == np.arange(q.shape[1])
        advantages = targets.advantage(q[before], taken)
        if s.munchausen:
            temperature = s.munchausen_temperature
            policy, entropy = targets.soft_policy(chooser, temperature)
            atoms = atoms + entropy[:, None, None]
            bonus = targets.munchausen_bonus(
                q[before], taken, temperature, s.munchausen_scale, s.munchausen_clip
            )
        else:
            policy = targets.greedy_policy(chooser)
            share = self.schedules.moving(
                s.advantage_learning, s.advantage_learning_final, now.step
            )
            bonus = share * advantages
        next_atoms, next_probs = (np.einsum("sa,sak->sk", policy, x)[after] for x in (atoms, probs))

        next_values = np.sum(next_atoms * next_probs, axis=2)
        goes_on = self._goes_on(blocks.rows, steps, q[before], advantages, next_values)
        lambdas = self._lambdas(goes_on, now)
        atoms, probs = self._returns(steps, next_atoms, next_probs, lambdas)
        self.kept.add(
            row=blocks.rows, place=blocks.places, weight=blocks.weights,
            atoms=atoms + bonus[..., None], probs=probs,
        )  # fmt: skip

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        self.memory.add_round(rows)
        for _ in range(self.update_target(self.update_target_op, now)):
            self.kept.begin_phase()

    def _draw_blocks(self, now: Now) -> Blocks | None:
        """As fast as the updates use up their steps. Up to half are an env's newest block, which
        the envs give in turn, so that every step is learned from soon."""
        s, steps = self.settings, np.array([now.step, now.next_step])
        drawn = steps * s.batch_size // (s.train_freq * s.block_steps)
        if not (count := int(drawn[1] - drawn[0])):
            return None
        turns = np.arange(*np.minimum(steps // s.block_steps, drawn // 2))[:count]
        return self.memory.sample(count, turns % s.num_envs, self.schedules.beta(now.step))

    def _passes(self, rows: np.ndarray) -> list[Callable[[], list[Any]]]:
        """Over the states at `rows`: the target network's, then --double's in one or two parts."""
        states, noise = self.store.states(rows), {self.model.noise_seed: seeds.noise_seed(self.rng)}
        passes = [(self._target, states)]
        if self.settings.double:
            is_large = self.model.inputs.is_image and len(rows) >= _MIN_IMAGES_TO_SPLIT_BATCH
            passes += [([self._online_q], part) for part in np.array_split(states, 1 + is_large)]
        return [
            functools.partial(self.updater.run, outputs, self._states.feed(part) | noise)
            for outputs, part in passes
        ]

    def _goes_on(
        self,
        rows: np.ndarray,
        steps: np.ndarray,
        q: np.ndarray,
        advantages: np.ndarray,
        next_values: np.ndarray,
    ) -> np.ndarray:
        """Whether the return of each step but the last may go on into the next step's."""
        s = self.settings
        goes_on = self.store.previous(rows[1:]) == rows[:-1]  # Unless a new episode began there.
        if s.blunder_gap:
            # As in Watkins's Q(lambda), but only where exploring made a large difference.
            # Otherwise one large penalty would drown the rewards of all the steps before it.
            # Windfalls are cut off too: a gamble would look good if only its losses were.
            outcomes = steps["reward"] + s.discount * ~steps["terminal"] * next_values
            surprises = (advantages < 0) * (outcomes - q.max(axis=2))
            goes_on &= np.abs(surprises[1:]) <= s.blunder_gap * self.store.ordinary_reward
        return np.asarray(goes_on)

    def _lambdas(self, goes_on: np.ndarray, now: Now) -> np.ndarray:
        """How far each step's return goes on into the next step's, [time, block]."""
        s, lambdas = self.settings, np.zeros((len(goes_on) + 1, goes_on.shape[1]))
        lambdas[:-1] = self.schedules.moving(s.q_lambda, s.q_lambda_final, now.step) * goes_on
        if self.model.head.distributional:
            # Averaging two distributions' atoms would narrow them. Choosing one by lambda does not.
            return np.asarray(self.rng.random(lambdas.shape) < lambdas)
        return lambdas

    def _returns(
        self, steps: np.ndarray, next_atoms: np.ndarray, next_probs: np.ndarray, lambdas: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each step's possible lambda-returns and their probabilities, both [time, block, k]."""
        s = self.settings
        rewards, discounts = steps["reward"], s.discount * ~steps["terminal"]
        rewards, discounts, lambdas = (x[..., None] for x in (rewards, discounts, lambdas))
        atoms = truncated_lambda_returns(rewards, discounts, next_atoms, lambdas, s.n_step)
        # With no reward and no discount, the same recursion fetches those atoms' probabilities.
        ones = np.ones_like(rewards)
        return atoms, truncated_lambda_returns(0 * ones, ones, next_probs, lambdas, s.n_step)

    def _update(self, now: Now) -> None:
        """Every --train_freq steps, one gradient step on a batch of kept returns."""
        for _ in range(now.times(self.settings.train_freq)):
            if (kept := self.kept.take_batch()) is None:
                break
            steps = self.store.records(kept["row"])
            batch = Batch(
                kept["row"], self.store.states(steps["previous"]), steps["action"], kept["atoms"],
                probs=kept["probs"], weights=kept["weight"],
            )  # fmt: skip
            self.memory.update_priorities(kept["place"], self.updater.update(batch, now))

    @classmethod
    def store_capacity(cls, s: Settings) -> int:
        # A kept example's frames must outlast the phase that gathers it and the one that uses it.
        # A phase goes on past target updates until it has gathered a batch.
        to_gather = s.train_freq * math.ceil(s.block_steps / s.batch_size) * 2
        rounds = 2 * ((s.target_update_freq + to_gather) // s.num_envs + 2)
        held = pick(BlockSettings, s).rows_held(s.steps + s.num_envs)
        return held + (rounds + s.block_steps + s.frame_stack) * rows_per_round(s.num_envs)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        own = {"block_steps", "replay_share", "blunder_gap", "q_lambda", "q_lambda_final"}
        own |= set() if s.munchausen else {"advantage_learning", "advantage_learning_final"}
        return super().uses(s) | REPLAY_SETTINGS | own

    @classmethod
    def acts_from_a_copy(cls, s: Settings) -> bool:
        return True
