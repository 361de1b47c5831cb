"""One set of weights: a torso, the last layers (dueling or not), and a head."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent.networks.heads import HEADS
from agent.networks.heads.base import Head, Prediction
from agent.networks.inputs import Seen
from agent.networks.layer_list import Layer, parse_layers
from agent.networks.layers import Layers, activate, flatten, layer_norm
from agent.networks.noise import Noise
from agent.networks.recurrent import gru
from agent.networks.size import Size
from agent.networks.torsos import TORSOS
from agent.networks.torsos.base import Torso
from settings import Settings, UsageError, pick
from utils.system.tensorflow_loader import tf, v1

MAX_WEIGHTS = 200_000_000
# Beside a pooled branch, the flattened map's many numbers would drown its few.
_MAP_SCALE = 0.3
_VECTOR_BRANCH = Layer(128)  # For a vector that comes with a picture or a grid.
ILLEGAL_Q = -1e20  # Finite, so that it can be multiplied by a probability of 0.


@dataclass(frozen=True)
class Blueprint:
    """What the online network and its copies have in common."""

    torso: Torso
    hidden: tuple[Layer, ...]
    layers: Layers
    head: Head
    layer_norm: str
    dueling: bool
    split_streams: bool
    pooled_filters: int
    hidden_size: int  # Of the recurrent state, or 0.
    differenced_frames: int  # The stack's size under --frame_differences, and otherwise 0.

    @classmethod
    def of(cls, s: Settings) -> Blueprint:
        torso, hidden = pick(TORSOS[s.network], s), parse_layers(s.layers)
        parts = torso, hidden, pick(Layers, s), pick(HEADS[s.head], s)
        frames = s.frame_stack * (s.frame_differences and not torso.has_stem())
        streams = s.dueling, s.split_streams
        return cls(*parts, s.layer_norm, *streams, s.pooled_filters, s.hidden_size, frames)

    def size(self, state_shape: tuple[int, ...]) -> Size:
        """Up to the last hidden layer. Raises a UsageError if the layers do not fit the states."""
        size = Size(state_shape, activations=math.prod(state_shape))
        size = self.torso.measure_stem(size, self.layers)
        for layer in self.hidden:
            if self.pooled_filters and len(size.shape) == 3 and not layer.kernel:
                joined = (math.prod(size.shape) + self.pooled_filters,)
                size = dataclasses.replace(size.after(Layer(self.pooled_filters, 1)), shape=joined)
            size = size.after(layer)
        if units := self.hidden_size:
            gates = Size((math.prod(size.shape) + units,)).after(Layer(3 * units))
            size = size.plus(gates)
        if size.weights > MAX_WEIGHTS:
            raise UsageError(f"--layers has {size.weights:,} weights; the limit is {MAX_WEIGHTS:,}")
        return size


def _local_variable(getter: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
    """A Saver keeps only global variables."""
    return getter(**options | {"collections": [v1.GraphKeys.LOCAL_VARIABLES]})


class Network:
    """Every call adds a forward pass that shares the variables under `name`."""

    def __init__(
        self,
        name: str,
        blueprint: Blueprint,
        num_actions: int,
        num_means: int = 0,
        saved: bool = True,
    ) -> None:
        """The last `num_means` of its `num_actions` outputs are for continuous dimensions."""
        self.name, self._getter = name, None if saved else _local_variable
        self.activations: dict[str, tf.Tensor] = {}  # Of the pass added last.
        self.blueprint, self.num_actions, self.num_means = blueprint, num_actions, num_means
        named = [(f"{layer.kind}{i}", layer) for i, layer in enumerate(blueprint.hidden, start=1)]
        self._first_dense = next((name for name, layer in named if not layer.kernel), None)
        # The last dense layer belongs with the output: dueling streams may each have their own.
        split = len(named) if named[-1][1].kernel else len(named) - 1
        self._convs = [pair for pair in named if pair[1].kernel]
        if blueprint.hidden_size:  # The GRU reads a dense layer, which is far smaller than a map.
            split = max(split, len(self._convs) + 1)
        self._shared, self._stream = named[len(self._convs) : split], named[split:]

    @property
    def variables(self) -> dict[str, tf.Variable]:
        """By their names within the network."""
        found = v1.trainable_variables(f"{self.name}/")
        return {variable.op.name.partition("/")[2]: variable for variable in found}

    def __call__(self, seen: Seen, noise: Noise | None = None) -> Prediction:
        blueprint, self.activations = self.blueprint, {}
        with v1.variable_scope(
            self.name, reuse=v1.AUTO_REUSE, use_resource=True, custom_getter=self._getter
        ):
            x = blueprint.torso.stem(seen.frames, blueprint.layers)
            x = self._hidden(x, self._convs, noise)
            x = self._with_pooled(x) if blueprint.pooled_filters and x.shape.rank == 4 else x
            if seen.vector is not None:
                branch = self._hidden(seen.vector, [("vector", _VECTOR_BRANCH)], noise)
                x = tf.concat([flatten(x), branch], axis=1)
            features = flatten(self._hidden(x, self._shared, noise))
            hidden = None
            if seen.hidden is not None:
                hidden = gru(features, seen.hidden, seen.starts, blueprint.layers)
                features = tf.concat([features, hidden], axis=1)
            streams = functools.partial(self._streams, noise=noise)
            prediction = blueprint.head.predict(features, streams, blueprint.layers, noise)
            prediction = dataclasses.replace(prediction, hidden=hidden)
            if self.num_means and not blueprint.head.is_squashed:
                prediction = dataclasses.replace(prediction, q=self._with_spreads(prediction.q))
            if (mask := seen.mask) is None:
                return prediction
            if self.num_means:
                mask = tf.concat([mask, tf.fill([tf.shape(mask)[0], 2 * self.num_means], True)], 1)
            # Acting and every target go by Q, so none of them then chooses an illegal action.
            return dataclasses.replace(prediction, q=tf.where(mask, prediction.q, ILLEGAL_Q))

    def _with_spreads(self, outputs: tf.Tensor) -> tf.Tensor:
        """The Gaussians' log deviations are weights, alike in all states (Schulman et al. 2017)."""
        log_std = v1.get_variable("log_std", [self.num_means], initializer=v1.zeros_initializer())
        return tf.concat([outputs, tf.zeros_like(outputs[:, :1]) + log_std], axis=1)

    def _with_pooled(self, x: tf.Tensor) -> tf.Tensor:
        """The map says where things are. The maximum of a filter over all places says that
        something is happening, and what it learns in one place holds in the others."""
        y = self._hidden(x, [("pooled", Layer(self.blueprint.pooled_filters, kernel=1))], None)
        pooled = tf.nn.max_pool2d(y, y.shape[1:3].as_list(), 1, "VALID")
        return tf.concat([flatten(x) * _MAP_SCALE, flatten(pooled)], axis=1)

    def _streams(
        self, features: tf.Tensor, size: int, and_value: bool = False, *, noise: Noise | None
    ) -> tf.Tensor:
        hidden = self._hidden(features, self._stream, noise)
        outputs = self._output("output", hidden, self.num_actions, size, noise)
        if not (self.blueprint.dueling or and_value):
            return outputs
        if self.blueprint.split_streams:
            value_layers = [(f"value_{name}", layer) for name, layer in self._stream]
            hidden = self._hidden(features, value_layers, noise)
        value = self._output("value_output", hidden, 1, size, noise)
        if and_value:
            return tf.concat([outputs, value], axis=1)
        # Wang et al. 2016, eq. 9. The mean is over the actions, never over the batch.
        return value + (outputs - tf.reduce_mean(outputs, axis=1, keepdims=True))

    def _hidden(
        self, x: tf.Tensor, named: list[tuple[str, Layer]], noise: Noise | None
    ) -> tf.Tensor:
        layers, frames = self.blueprint.layers, self.blueprint.differenced_frames
        for name, layer in named:
            with v1.variable_scope(name):
                if name == "conv1" and frames:
                    x = layers.difference_conv(x, layer, frames)
                elif layer.kernel:
                    x = layers.conv(x, layer)
                else:
                    x = layers.dense(flatten(x), layer.units, noise and noise.fork(name))
                kinds = "all", layer.kind, "first" if name == self._first_dense else None
                if self.blueprint.layer_norm in kinds:
                    x = layer_norm(x)
                x = self.activations[name] = activate(x, layer.activation)
        return x

    def _output(
        self, name: str, x: tf.Tensor, count: int, size: int, noise: Noise | None
    ) -> tf.Tensor:
        with v1.variable_scope(name):
            layer_noise = noise and noise.fork(name)
            x = self.blueprint.layers.dense(x, count * size, layer_noise, is_output=True)
            return tf.reshape(x, [-1, count, size])
