"""DQN(lambda): DQN on lambda-returns, which are computed ahead and kept (Daley and Amato 2019).

This is DQN under --block_steps. It replays blocks of consecutive steps. One pass of the target
network over a block values all of its states, and Peng's Q(lambda) then gives each step a return:

    G[t] = r[t] + discount * ((1 - lambda) * max_a Q_target(s[t+1], a) + lambda * G[t+1])

A reward so reaches many earlier steps at once, for the cost of a one-step target. The returns
gathered between two target updates are shuffled, and learned once between the next two.
"""

from __future__ import annotations

import dataclasses
import math
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from agent import seeds
from agent.algorithms.base import Algorithm, Needs, Parts
from agent.algorithms.now import Now
from agent.algorithms.on_replay import replay_needs
from agent.memory.blocks import BlockReplay, Blocks, BlockSettings
from agent.memory.kept_returns import KeptReturns
from agent.memory.returns import Batch, truncated_lambda_returns
from agent.memory.store import rows_per_round
from agent.networks.heads.base import Returns
from settings import Settings, pick
from utils.system.chores import Chores
from utils.system.tensorflow_loader import tf

_WORTH_HALVING = 16  # Pictures.


@dataclass
class _Valuation:
    """One round's blocks, on their way to having returns."""

    blocks: Blocks
    before: np.ndarray  # For each step [time, block], its state's index among those fed.
    after: np.ndarray  # The same for the state that it led to.
    target: Future[Any]  # The target network's Q, atoms and probabilities for those states.
    online_q: list[Future[Any]]  # With --double, part by part.


class DQNLambda(Algorithm):
    memory: BlockReplay

    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__(settings, parts)
        model = self.model
        self.memory = BlockReplay(self.store, pick(BlockSettings, settings), self.rng)
        self.target_network = model.copy("target")
        # Beside the updates, the online network is read from a copy made as the round begins.
        acts_online = parts.acts_beside and not settings.actor_lag
        copied = parts.learns_beside and (settings.double or acts_online)
        online = model.snapshot() if copied else model.online
        self.q_values = self.q_function(self.target_network if settings.actor_lag else online)
        self._valuation: _Valuation | None = None
        self._passes = Chores()

        with tf.name_scope("td_target"):
            self._states = model.inputs.placeholder("block_states")
            seen = model.inputs(self._states)
            valued = self.target_network(seen, model.noise.fork("target"))
            atoms, probs = valued.atoms, valued.probs
            if not model.head.distributional:  # Only the mean is needed.
                atoms, probs = valued.q[:, :, None], tf.ones_like(valued.q)[:, :, None]
            self._target = valued.q, atoms, probs
            if settings.double:
                self._online_q = [online(seen, model.noise.fork("double")).q]
        self.kept = KeptReturns(atoms.shape[2], settings.batch_size, self.rng)

        with tf.name_scope("loss"):
            y = Returns(*(model.fed(name, shape=atoms.shape[2:]) for name in ("rewards", "probs")))
            loss = model.head.loss(model.prediction, model.taken, y)
            if settings.per:
                loss = loss._replace(values=loss.values * model.fed("weights"))
        model.minimize(loss, y)
        self.update_target_op = model.follow(self.target_network, settings.target_tau)
        self._snapshot_op = model.follow(online, 1) if copied else None

    def begin_round(self) -> None:
        if self._snapshot_op is not None:
            self.updater.run([self._snapshot_op])

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        return self.explorer.act(self.q_values, states, now)

    def remember(self, rows: np.ndarray, warming_up: bool) -> None:
        self.memory.add_round(rows)

    def can_learn(self, now: Now) -> bool:
        return self.memory.can_sample()

    def plan(self, now: Now) -> None:
        """Draws blocks as fast as the updates use up their steps."""
        s = self.settings
        (drawn, newest), (drawn_next, newest_next) = map(self._blocks_by, (now.step, now.next_step))
        if not (count := drawn_next - drawn):
            return
        turns = np.arange(newest, newest_next)[:count]
        blocks = self.memory.sample(count, turns % s.num_envs, now.per_beta)
        # A step's next state is the next step's state, and is valued only once.
        ends = np.array([self.store.previous(blocks.rows), blocks.rows])
        rows, indices = np.unique(ends, return_inverse=True)
        before, after = indices.reshape(ends.shape)
        self._valuation = _Valuation(blocks, before, after, *self._plan_passes(rows))

    def _plan_passes(self, rows: np.ndarray) -> tuple[Future[Any], list[Future[Any]]]:
        """The target network's and --double's, left for whichever thread is free first."""
        noise = {self.model.noise_seed: seeds.noise_seed(self.rng)}
        states = self._passes.add(self.store.states, rows)

        def run(outputs: Any, parts: int = 1, part: int = 0) -> Any:
            fed = np.array_split(states.result(), parts)[part]
            return self.updater.run(outputs, self._states.feed(fed) | noise)

        target = self._passes.add(run, self._target)
        if not self.settings.double:
            return target, []
        # Halves share out better between two threads. One thread halves them too, as a batch's
        # size can change the rounding.
        parts = 2 if self.model.inputs.is_image and len(rows) >= _WORTH_HALVING else 1
        return target, [self._passes.add(run, self._online_q, parts, i) for i in range(parts)]

    def _blocks_by(self, step: int) -> tuple[int, int]:
        """How many are drawn up to `step`, and how many of those are an env's newest.

        The envs take turns to give their newest block, so that every step is learned from soon."""
        s = self.settings
        drawn = step * s.batch_size // (s.train_freq * s.block_steps)
        return drawn, min(step // s.block_steps, drawn // 2)

    def look_ahead(self, now: Now) -> None:
        """No update changes the weights that the passes read, so they can run beside them."""
        self._passes.work()

    def learn(self, now: Now) -> None:
        for _ in range(now.times(self.settings.train_freq)):
            if (kept := self.kept.take_batch()) is None:
                break
            steps = self.store.records(kept["row"])
            batch = Batch(
                kept["row"], self.store.states(steps["previous"]), steps["action"], kept["atoms"],
                probs=kept["probs"], weights=kept["weight"],
            )  # fmt: skip
            self.memory.update_priorities(kept["place"], self.updater.update(batch, now))
        self._passes.work()  # Where the emulator is slow, this thread gets to them first.

    def end_round(self, now: Now) -> None:
        if valuation := self._valuation:
            blocks, self._valuation = valuation.blocks, None
            atoms, probs = self._returns(valuation, now)
            self.kept.add(
                row=blocks.rows,
                place=blocks.places,
                weight=blocks.weights,
                atoms=atoms,
                probs=probs,
            )
        for _ in range(now.times(self.settings.target_update_freq)):
            self.updater.run([self.update_target_op])
            self.kept.begin_phase()

    def _returns(self, valuation: _Valuation, now: Now) -> tuple[np.ndarray, np.ndarray]:
        """Each step's possible returns and their probabilities, both [time, block, k]."""
        s, rows, after = self.settings, valuation.blocks.rows, valuation.after
        steps, (q, atoms, probs) = self.store.records(rows), valuation.target.result()
        taken = valuation.before, steps["action"]

        # The policy in the next state, and what is added to a step's own return.
        chooser = np.concatenate([part.result()[0] for part in valuation.online_q] or [q])
        if s.munchausen:
            temperature = s.munchausen_temperature
            policy = scipy.special.softmax(chooser / temperature, axis=1)
            atoms = atoms + temperature * scipy.special.entr(policy).sum(axis=1)[:, None, None]
            log_policy = temperature * scipy.special.log_softmax(q / temperature, axis=1)
            bonus = s.munchausen_scale * np.maximum(log_policy[taken], s.munchausen_clip)
        else:
            policy = (np.arange(q.shape[1]) == chooser.argmax(axis=1)[:, None]).astype(float)
            # Advantage learning (Bellemare et al. 2016) widens the gap to the best action.
            bonus = now.advantage_learning * (q - q.max(axis=1, keepdims=True))[taken]
        next_atoms, next_probs = (np.einsum("sa,sak->sk", policy, x)[after] for x in (atoms, probs))

        # A return goes on into the next step unless a new game began there.
        lambdas: np.ndarray = np.zeros(rows.shape)
        lambdas[:-1] = now.q_lambda * (steps["previous"][1:] == rows[:-1])
        if self.model.head.distributional:
            # Averaging two distributions' atoms would narrow them. Choosing one by lambda does not.
            lambdas = self.rng.random(rows.shape) < lambdas
        rewards, discounts = steps["reward"], s.discount * ~steps["terminal"]
        # A beginner who fears penalties plays safe, and so never learns to score.
        rewards = np.where(rewards < 0, now.penalty_weight * rewards, rewards)
        rewards, discounts, lambdas = (x[..., None] for x in (rewards, discounts, lambdas))
        returns = truncated_lambda_returns(rewards, discounts, next_atoms, lambdas, s.n_step)
        # With no reward and no discount, the same recursion fetches those atoms' probabilities.
        ones = np.ones_like(rewards)
        probs = truncated_lambda_returns(0 * ones, ones, next_probs, lambdas, s.n_step)
        returns = returns + bonus[..., None]
        # Where the game has no chance in it, a poor return is often a later slip's fault.
        shortfall = np.maximum(q[taken] - (returns * probs).sum(axis=2), 0)
        return returns + (1 - s.shortfall_weight) * shortfall[..., None], probs

    def get_state(self) -> dict[str, Any]:
        return self.memory.get_state() | self.kept.get_state()

    def set_state(self, state: dict[str, Any]) -> None:
        self.memory.set_state(state)
        self.kept.set_state(state)

    @staticmethod
    def needs(s: Settings) -> Needs:
        # A kept example's frames must outlast the phase that gathers it and the one that uses it.
        # A phase goes on past target updates until it has gathered a batch.
        to_gather = s.train_freq * math.ceil(s.block_steps / s.batch_size) * 2
        rounds = 2 * ((s.target_update_freq + to_gather) // s.num_envs + 2)
        margin = (rounds + s.block_steps + s.frame_stack) * rows_per_round(s.num_envs)
        own: tuple[str, ...] = ("q_lambda", "q_lambda_final", "penalty_weight", "penalty_steps")
        own += ("shortfall_weight",)
        own += () if s.munchausen else ("advantage_learning", "advantage_learning_final")
        needs = replay_needs(s, s.replay_size + margin, own)
        return dataclasses.replace(needs, can_act_from_snapshot=True)
