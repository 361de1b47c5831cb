"""A policy's distribution over actions: one class for each kind of action.

Each takes tensors, for losses and exports, or NumPy arrays, for acting. Only the latter can be
sampled. The last axis is that of the network's outputs, and any before it are the batch's.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from agent.action_layout import ActionLayout
from agent.networks import array_ops as ops
from agent.networks import losses
from agent.networks.array_ops import Array
from agent.states import sample_actions
from utils.system.tensorflow_loader import tf

_LOG_ROOT_2_PI = 0.5 * math.log(2 * math.pi)


class Categorical:
    """A softmax over numbered actions."""

    def __init__(self, logits: Array) -> None:
        self.logits = logits

    @functools.cached_property
    def log_probs(self) -> Array:
        return ops.log_softmax(self.logits)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return sample_actions(self.logits, rng)

    def mode(self) -> Array:
        return ops.argmax(self.logits)

    def log_prob(self, actions: Array) -> Array:
        return ops.pick(self.log_probs, actions)

    def entropy(self) -> tf.Tensor:
        return losses.entropy(self.log_probs)

    def probabilities(self) -> Array:
        return ops.exp(self.log_probs)


class MultiCategorical:
    """Independent softmaxes, for discrete dimensions that have the same number of `options`."""

    def __init__(self, logits: Array, options: int) -> None:
        self.size = logits.shape[-1] // options
        self._each = Categorical(ops.reshape_last(logits, 1, (self.size, options)))

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return self._each.sample(rng).astype(np.float32)

    def mode(self) -> Array:
        return ops.as_float(self._each.mode())

    def log_prob(self, actions: Array) -> Array:
        return ops.total(self._each.log_prob(actions))

    def entropy(self) -> tf.Tensor:
        return ops.total(self._each.entropy())

    def probabilities(self) -> Array:
        each = self._each.probabilities()
        return ops.reshape_last(each, 2, (self.size * each.shape[-1],))


class Gaussian:
    """Independent in each dimension. An action outside its bounds is clipped for the env alone."""

    def __init__(self, outputs: Array) -> None:
        """`outputs` are the means, and then the logarithms of the standard deviations."""
        self.size = size = outputs.shape[-1] // 2
        self.mean, self.log_std = outputs[..., :size], outputs[..., size:]

    def action(self, noise: Array) -> Array:
        """The action that this standard normal `noise` gives, as a differentiable function."""
        return self.mean + ops.exp(self.log_std) * noise

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(self.action(rng.standard_normal(self.mean.shape)), np.float32)

    def mode(self) -> Array:
        return self.mean

    def log_prob(self, actions: Array) -> Array:
        return self._log_density((actions - self.mean) * ops.exp(-self.log_std))

    def entropy(self) -> tf.Tensor:
        return ops.total(self.log_std + (0.5 + _LOG_ROOT_2_PI))

    def _log_density(self, noise: Array) -> Array:
        return -ops.total(0.5 * noise * noise + self.log_std + _LOG_ROOT_2_PI)


class SquashedGaussian(Gaussian):
    """a = tanh(u), where u is Gaussian (Haarnoja et al. 2018, appendix C)."""

    def action(self, noise: Array) -> Array:
        return ops.tanh(super().action(noise))

    def mode(self) -> Array:
        """Strictly its median, which is what the paper evaluates."""
        return ops.tanh(self.mean)

    def action_and_log_prob(self, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        u = super().action(noise)
        # This is log(1 - tanh(u)^2), in a form that stays finite where tanh rounds to 1.
        log_slope = 2 * (math.log(2) - u - tf.nn.softplus(-2 * u))
        return tf.tanh(u), self._log_density(noise) - ops.total(log_slope)

    def log_prob(self, actions: Array) -> Array:
        raise NotImplementedError("tanh cannot be undone at the bounds; use action_and_log_prob")

    def entropy(self) -> tf.Tensor:
        raise NotImplementedError("it has no closed form; average -log_prob over samples")


class Product:
    """Independent distributions, each over the next columns of an action vector."""

    def __init__(self, discrete: Sequence[MultiCategorical], gaussian: Gaussian | None) -> None:
        self._discrete, self.gaussian = discrete, gaussian
        self._parts: list[MultiCategorical | Gaussian] = [*discrete, *filter(None, [gaussian])]

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.concatenate([part.sample(rng) for part in self._parts], axis=-1)

    def mode(self) -> Array:
        return ops.join([part.mode() for part in self._parts])

    def log_prob(self, actions: Array) -> Array:
        ends = itertools.accumulate(part.size for part in self._parts)
        pairs = zip(self._parts, ends, strict=True)
        return sum(part.log_prob(actions[..., end - part.size : end]) for part, end in pairs)

    def entropy(self) -> tf.Tensor:
        return sum(part.entropy() for part in self._parts)

    def probabilities(self) -> Array:
        """Of each option of each discrete dimension."""
        return ops.join([part.probabilities() for part in self._discrete])


def distribution(
    layout: ActionLayout, outputs: Array, squashed: bool = False
) -> Categorical | Product:
    """`outputs` are a prediction's `q`. Where those are Q values, the mode is the greedy action."""
    if layout.is_numbered:
        return Categorical(outputs)
    discrete, start = [], 0
    for options, alike in itertools.groupby(layout.choices):
        end = start + options * len(list(alike))
        discrete.append(MultiCategorical(outputs[..., start:end], options))
        start = end
    kind = SquashedGaussian if squashed else Gaussian
    return Product(discrete, kind(outputs[..., start:]) if layout.num_continuous else None)
