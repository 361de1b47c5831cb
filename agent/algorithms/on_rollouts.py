"""What the algorithms with no replay share: each learns from a fresh rollout, then drops it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from agent.algorithms.base import Algorithm, Needs, Parts, head_name
from agent.algorithms.now import Now
from agent.memory.hidden_states import HiddenStates
from agent.memory.returns import Batch
from agent.memory.rollout import Rollout, minibatches
from agent.networks.forward import Outputs
from settings import Settings

# With no replay, all variety must come from the latest play: our presets gather more of it for
# each update, and explore more.
_PRESET_CHANGES: dict[str, dict[str, Any]] = {
    "tiny": dict(
        rollout_steps=128, rollout_epochs=4, q_lambda=0.9, epsilon_final=0.1, epsilon_steps=50_000,
        lr_steps=600_000, steps=600_000,
    ),
    "classic": dict(
        num_envs=32, rollout_epochs=4, batch_size=128, q_lambda=0.9, learning_rate=2e-3,
        epsilon_final=0.1, lr_steps=300_000, steps=300_000, eval_freq=10_000,
    ),
}  # fmt: skip
_PRESET_CHANGES["fast"] = _PRESET_CHANGES["tiny"]


class RolloutAlgorithm(Algorithm):
    """It also carries the hidden state of --recurrent, which without that flag has no units."""

    memory: Rollout
    suits_our_recipes = False

    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self._forward = self.forward_pass(self.model.online)
        self._hidden = HiddenStates(self.store, settings.hidden_size)
        self._carried = np.zeros((settings.num_envs, settings.hidden_size), np.float32)

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return _PRESET_CHANGES.get(preset, {})

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        """Epsilon-greedy. A hidden state must follow the game through random actions too."""
        if not self.settings.recurrent:  # The explorer asks for Q only if it needs it.
            return self.explorer.act(lambda x: self.observe(x).q, states, now)
        q = self.observe(states).q
        return self.explorer.act(lambda _: q, states, now)

    def observe(self, states: np.ndarray) -> Outputs:
        """The outputs for the envs' present states. It moves their hidden states on."""
        outputs = self._forward(states, self._hidden.before(self.store.newest))
        self._carried = outputs.hidden
        return outputs

    def outputs_at(self, rows: np.ndarray) -> Outputs:
        """The outputs for the stored states that end at `rows`."""
        return self._forward(self.store.states(rows), self._hidden.before(rows))

    def remember(self, rows: np.ndarray, warming_up: bool) -> None:
        self._hidden.put(rows, self._carried)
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
            more["hidden"] = self._hidden.before(sources)
            more["starts"] = self.store.is_first(sources).reshape(self.settings.rollout_steps, -1)
            if batch.next_rows is not None:
                more["next_hidden"] = self._hidden.before(batch.next_rows)
        self.updater.update(batch, now, **more)

    def get_state(self) -> dict[str, Any]:
        hidden = {"hidden": self._hidden.table.copy()} if self.settings.recurrent else {}
        return self.memory.get_state() | hidden

    def set_state(self, state: dict[str, Any]) -> None:
        self.memory.set_state(state)
        self._hidden.table = state.get("hidden", self._hidden.table)


def rollout_needs(
    s: Settings, rollout: Rollout, settings: tuple[str, ...], refusals: list[tuple[bool, str]]
) -> Needs:
    return Needs(
        store_capacity=rollout.store_capacity(s.num_envs, s.frame_stack),
        to_save_memory="--num_envs or --rollout_steps",
        settings=("batch_size", "rollout_steps", "rollout_epochs", *settings),
        refusals=[
            (s.per, f"--per needs a replay, and {s.algorithm} has none"),
            (s.actor_lag, f"--actor_lag is for dqn; {s.algorithm} learns from its latest policy"),
            *refusals,
        ],
        memory_name="Rollout",
        method_name=head_name(s) + s.algorithm.upper(),
        batches=f"from rollouts of {s.rollout_steps}",
        learns_in_bursts=True,
        batch_size=max(s.batch_size, s.rollout_steps) if s.recurrent else 0,
    )
