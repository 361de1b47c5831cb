"""Runs a network's pass on NumPy states."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent.action_layout import ActionLayout
from agent.networks.calls import RepeatedCalls
from agent.networks.distributions import Categorical, Product, distribution
from agent.networks.heads.base import Prediction
from agent.networks.inputs import HIDDEN, FedStates
from agent.networks.session import run_padded
from utils.system.tensorflow_loader import tf, v1


class Outputs(NamedTuple):
    q: np.ndarray  # [batch, actions]. An actor's are its distribution's parameters.
    value: np.ndarray  # [batch]: the critic's, or the best Q.
    hidden: np.ndarray  # [batch, units] after these states; 0 units without --recurrent.
    is_squashed: bool = False  # See `Head.is_squashed`.

    def row(self, index: int) -> Outputs:
        return Outputs(self.q[index], self.value[index], self.hidden[index], self.is_squashed)

    def policy(self, actions: ActionLayout) -> Categorical | Product:
        return distribution(actions, self.q, self.is_squashed)


class Forward:
    """Adds nothing to the graph. Each of `also` is fed with a new result of its function."""

    def __init__(
        self,
        session: v1.Session,
        states: FedStates,
        prediction: Prediction,
        also: dict[tf.Tensor, Callable[[], Any]] | None = None,
        is_squashed: bool = False,
    ) -> None:
        self._is_squashed = is_squashed
        self._run, self._states, self._also = RepeatedCalls(session), states, also or {}
        named = {name: getattr(prediction, name) for name in ("q", "value", "hidden")}
        self._tensors = {name: x for name, x in named.items() if x is not None}
        self.hidden_size = int(states.parts[HIDDEN].shape[1]) if HIDDEN in states.parts else 0

    def __call__(self, states: np.ndarray, hidden: np.ndarray | None = None) -> Outputs:
        found = self.fetch(list(self._tensors.values()), states, hidden)
        named = dict(zip(self._tensors, found, strict=True))
        absent = {"value": named["q"].max(axis=1), "hidden": np.zeros((len(states), 0), "f")}
        return Outputs(**(absent | named), is_squashed=self._is_squashed)

    def fetch(
        self, tensors: Sequence[tf.Tensor], states: np.ndarray, hidden: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """No `hidden` is the hidden state of a game's start."""
        also = {placeholder: make() for placeholder, make in self._also.items()}

        def run(*batches: np.ndarray) -> list[np.ndarray]:
            return self._run(tensors, self._states.feed(*batches) | also)

        return run_padded(run, states, *([] if hidden is None else [hidden]))
