"""What the algorithms with no replay share: each learns from a fresh rollout, then drops it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.algorithms.base import Algorithm, Context, refuse
from agent.algorithms.exploration import LazyQ
from agent.algorithms.now import Now
from agent.memory.hidden_states import HiddenStates
from agent.memory.returns import Batch
from agent.memory.rollout import Rollout, minibatches
from agent.networks.forward import Outputs
from settings import Settings


class RolloutAlgorithm(Algorithm):
    """It also carries the hidden state of --recurrent, which without that flag has no units."""

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.memory = self.new_rollout(settings)
        self.hidden = HiddenStates(self.store, settings.hidden_size)
        self._forward = self.forward_pass(self.model.online)
        self._carried = np.zeros((settings.num_envs, settings.hidden_size), np.float32)

    def lazy_q(self, states: np.ndarray) -> LazyQ:
        """A hidden state must follow the episode through random actions too."""
        if not self.settings.recurrent:
            return lambda: self.observe(states).q
        q = self.observe(states).q
        return lambda: q

    def observe(self, states: np.ndarray) -> Outputs:
        """The outputs for the envs' present states. It moves their hidden states on."""
        outputs = self._forward(states, self.hidden.before(self.store.newest))
        self._carried = outputs.hidden
        return outputs

    def outputs_at(self, rows: np.ndarray) -> Outputs:
        """The outputs for the stored states that end at `rows`."""
        return self._forward(self.store.states(rows), self.hidden.before(rows))

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        self.hidden.put(rows, self._carried)
        if not warming_up:
            self.memory.add_round(rows)

    def can_learn(self, now: Now) -> bool:
        return self.memory.is_ready

    def minibatches(self) -> Iterator[np.ndarray]:
        """Indices into a flattened [time, env] rollout. A GRU needs each env's steps in order."""
        s = self.settings
        steps = np.arange(s.rollout_steps * s.num_envs).reshape(s.rollout_steps, s.num_envs)
        if not s.recurrent:
            return minibatches(steps.size, s.batch_size, s.rollout_epochs, self.rng)
        size = max(1, s.batch_size // s.rollout_steps)
        groups = minibatches(s.num_envs, size, s.rollout_epochs, self.rng)
        return (steps[:, envs].ravel() for envs in groups)

    def update(self, batch: Batch, now: Now, **more: Any) -> None:
        """One gradient step. `more` feeds the algorithm's own placeholders."""
        if self.settings.recurrent:
            sources = self.store.previous(batch.rows)
            more["hidden"] = self.hidden.before(sources)
            more["starts"] = self.store.is_first(sources).reshape(self.settings.rollout_steps, -1)
            if batch.next_rows is not None:
                more["next_hidden"] = self.hidden.before(batch.next_rows)
        self.updater.update(batch, now, **more)

    @classmethod
    def new_rollout(cls, s: Settings) -> Rollout:
        return Rollout(s.rollout_steps)

    @classmethod
    def store_capacity(cls, s: Settings) -> int:
        return cls.new_rollout(s).store_capacity(s.num_envs, s.frame_stack)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | {"batch_size", "rollout_steps", "rollout_epochs"}

    @classmethod
    def check(cls, s: Settings) -> None:
        super().check(s)
        refuse({
            f"--per needs a replay, and {s.algorithm} has none": s.per,
            f"--actor_lag is for dqn; {s.algorithm} learns from its latest policy": s.actor_lag,
        })  # fmt: skip

    @classmethod
    def batch_size(cls, s: Settings) -> int:
        return max(s.batch_size, s.rollout_steps) if s.recurrent else s.batch_size
