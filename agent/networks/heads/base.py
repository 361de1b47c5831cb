"""What every head offers.

A head describes an action's return as possible values, called atoms, with their probabilities.
A plain Q value is one atom of probability 1, so one TD target serves all heads.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from agent.networks.layers import Layers
from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf


class Streams(Protocol):
    """The network's last layers: features [batch, width] -> outputs [batch, actions, size].

    `and_value` adds one more row after the actions', from the value stream.
    """

    def __call__(self, features: tf.Tensor, size: int, and_value: bool = False) -> tf.Tensor: ...


@dataclass(frozen=True)
class Prediction:
    # [batch, actions]. An actor's are its logits, then its Gaussians' means and log deviations.
    q: tf.Tensor
    atoms: tf.Tensor  # [batch, actions, k]
    probs: tf.Tensor  # [batch, actions, k]
    logits: tf.Tensor | None = None  # Where `probs` is a softmax.
    taus: tf.Tensor | None = None  # Quantile levels, [batch or 1, k].
    value: tf.Tensor | None = None  # A critic's, [batch].
    hidden: tf.Tensor | None = None  # With --recurrent, the state after these examples.


class Returns(NamedTuple):
    """One distribution of returns for each example: both [batch, k]."""

    atoms: tf.Tensor
    probs: tf.Tensor

    @classmethod
    def certain(cls, values: tf.Tensor) -> Returns:
        return cls(values[:, None], tf.ones_like(values)[:, None])


class Loss(NamedTuple):
    """Both [batch]."""

    values: tf.Tensor
    priorities: tf.Tensor


@dataclass(frozen=True)
class Head(ABC):
    """A head's fields are the settings that it uses, by their names."""

    # Whether it learns the return's whole distribution, and not only its mean.
    distributional: ClassVar[bool] = False
    is_policy: ClassVar[bool] = False  # It predicts what to do, and not each action's return.
    has_value: ClassVar[bool] = True  # Whether it predicts any return.
    # Its actions are tanh of a Gaussian whose spread it predicts too.
    is_squashed: ClassVar[bool] = False

    @abstractmethod
    def predict(
        self, features: tf.Tensor, streams: Streams, layers: Layers, noise: Noise | None
    ) -> Prediction:
        """`layers` makes any of the head's own. Without `noise` it is deterministic, for play."""

    @abstractmethod
    def loss(self, prediction: Prediction, taken: tf.Tensor, target: Returns) -> Loss:
        """`taken` is the actions, one-hot."""

    @property
    def outputs_per_action(self) -> int:
        """For the estimate of a run's memory."""
        return 1

    @property
    def stream_passes(self) -> int:
        """How often `predict` runs the last layers for one example."""
        return 1


def mix(values: tf.Tensor, policy: tf.Tensor) -> tf.Tensor:
    """Averages [batch, actions, k] over the actions, with weights [batch, actions]."""
    return tf.reduce_sum(values * policy[:, :, None], axis=1)
