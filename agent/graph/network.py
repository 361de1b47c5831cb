"""One set of weights: a torso, the last layers (dueling or not), and a head."""

import math

import tensorflow as tf
from tensorflow.compat import v1

from agent.graph import layers
from agent.graph.heads import HEADS, Prediction
from agent.graph.noise import Noise
from settings import Layer, Settings


class Network:
    """Every call adds a forward pass that shares the variables under `name`."""

    def __init__(self, name: str, settings: Settings, num_actions: int) -> None:
        self.name = name
        self.head = HEADS[settings.head](settings)
        self.activations: dict[str, tf.Tensor] = {}  # Of the pass added last.
        self._settings, self._num_actions = settings, num_actions
        named = [
            (f"{layer.kind}{i}", layer) for i, layer in enumerate(settings.layer_list, start=1)
        ]
        # The last dense layer belongs with the output: dueling streams may each have their own.
        split = len(named) if named[-1][1].kernel else len(named) - 1
        self._torso, self._stream = named[:split], named[split:]

    @property
    def variables(self) -> dict[str, tf.Variable]:
        """By their names within the network."""
        found = v1.trainable_variables(f"{self.name}/")
        return {variable.op.name.partition("/")[2]: variable for variable in found}

    def __call__(self, inputs: tf.Tensor, noise: Noise | None = None) -> Prediction:
        self.activations = {}
        with v1.variable_scope(self.name, reuse=v1.AUTO_REUSE, use_resource=True):
            features = _flatten(self._hidden(inputs, self._torso, noise))
            return self.head.predict(features, lambda x, k: self._streams(x, k, noise), noise)

    def _streams(self, features: tf.Tensor, size: int, noise: Noise | None) -> tf.Tensor:
        settings, actions = self._settings, self._num_actions
        hidden = self._hidden(features, self._stream, noise)
        outputs = self._output("output", hidden, actions, size, noise)
        if not settings.dueling:
            return outputs
        if settings.split_streams:
            value_layers = [(f"value_{name}", layer) for name, layer in self._stream]
            hidden = self._hidden(features, value_layers, noise)
        value = self._output("value_output", hidden, 1, size, noise)
        # Wang et al. 2016, eq. 9. The mean is over the actions, never over the batch.
        return value + (outputs - tf.reduce_mean(outputs, axis=1, keepdims=True))

    def _hidden(
        self, x: tf.Tensor, named: list[tuple[str, Layer]], noise: Noise | None
    ) -> tf.Tensor:
        settings = self._settings
        for name, layer in named:
            with v1.variable_scope(name):
                if layer.kernel:
                    x = layers.conv(x, layer, settings)
                else:
                    layer_noise = noise and noise.fork(name)
                    x = layers.dense(_flatten(x), layer.units, settings, layer_noise)
                if settings.layer_norm in ("all", layer.kind):
                    x = layers.layer_norm(x)
                x = self.activations[name] = layers.ACTIVATIONS[layer.activation](x)
        return x

    def _output(
        self, name: str, x: tf.Tensor, count: int, size: int, noise: Noise | None
    ) -> tf.Tensor:
        with v1.variable_scope(name):
            layer_noise = noise and noise.fork(name)
            x = layers.dense(x, count * size, self._settings, layer_noise, is_output=True)
            return tf.reshape(x, [-1, count, size])


def _flatten(x: tf.Tensor) -> tf.Tensor:
    return x if x.shape.rank == 2 else tf.reshape(x, [-1, math.prod(x.shape[1:])])
