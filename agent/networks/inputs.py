"""From fed states to what the network sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agent.networks.noise import Noise
from agent.states import FRAMES, MASK, VECTOR, Layout
from settings import Settings, pick
from utils.system.tensorflow_loader import tf, v1

HIDDEN = "hidden_state"
_CLIP = 10.0  # In standard deviations.


@dataclass(frozen=True)
class Scaling:
    center_frames: bool
    pixel_divisor: float
    augment_shift: int
    normalize: bool
    scale_rewards: bool


class Seen(NamedTuple):
    frames: tf.Tensor
    vector: tf.Tensor | None
    mask: tf.Tensor | None
    hidden: tf.Tensor | None = None  # With --recurrent, the state before each example.
    starts: tf.Tensor | None = None  # Where the examples are sequences; see `recurrent.gru`.

    def with_actions(self, actions: tf.Tensor) -> Seen:
        """For a critic of states and actions. They join the vector, beside any picture or grid."""
        if self.frames.shape.rank == 2:
            return self._replace(frames=tf.concat([self.frames, actions], axis=1))
        vector = actions if self.vector is None else tf.concat([self.vector, actions], axis=1)
        return self._replace(vector=vector)


@dataclass(frozen=True)
class FedStates:
    """A placeholder for each part of a batch of states."""

    layout: Layout
    parts: dict[str, tf.Tensor]

    def feed(self, states: np.ndarray, hidden: np.ndarray | None = None) -> dict[tf.Tensor, Any]:
        """No `hidden` is the hidden state of a game's start."""
        feed = {self.parts[name]: part for name, part in self.layout.split(states).items()}
        if (fed := self.parts.get(HIDDEN)) is not None:
            feed[fed] = np.zeros((len(states), fed.shape[1]), "f") if hidden is None else hidden
        return feed


class Inputs:
    """Its variables are statistics of the play so far. They are saved with the play weights."""

    def __init__(self, scaling: Scaling, layout: Layout, hidden_size: int = 0) -> None:
        """`layout` is that of a state."""
        self._scaling, self.layout, self.hidden_size = scaling, layout, hidden_size
        self.is_image = layout.kind == "picture"
        self.variables: dict[str, tf.Variable] = {}
        is_centred = scaling.normalize and any(layout.frames.quantities)
        if scaling.center_frames and not is_centred:
            self._add("mean_state", layout.frames.shape, 0)
        for name, part in layout.parts.items():
            if scaling.normalize and any(part.quantities):
                self._add(f"{name}_mean", part.shape[-1:], 0)
                self._add(f"{name}_scale", part.shape[-1:], 1)
        if scaling.scale_rewards:
            self._add("reward_unit", (), 1)

    @classmethod
    def of(cls, s: Settings, frame: Layout) -> Inputs:
        return cls(pick(Scaling, s), frame.stacked(s.frame_stack), s.hidden_size)

    def placeholder(self, name: str) -> FedStates:
        parts = {
            key: v1.placeholder(part.dtype, [None, *part.shape], name if key == FRAMES else key)
            for key, part in self.layout.parts.items()
        }
        if self.hidden_size:
            parts[HIDDEN] = v1.placeholder(tf.float32, [None, self.hidden_size], HIDDEN)
        return FedStates(self.layout, parts)

    def __call__(self, states: FedStates, shift_noise: Noise | None = None) -> Seen:
        with tf.name_scope("inputs"):
            x = self._normalized(FRAMES, tf.cast(states.parts[FRAMES], tf.float32))
            if "mean_state" in self.variables:
                x = _minus(x, self.variables["mean_state"])
            if shift_noise and self._scaling.augment_shift:
                x = random_shift(x, self._scaling.augment_shift, shift_noise)
            x = x * (1 / self._scaling.pixel_divisor) if self.is_image else x
            vector = self._normalized(VECTOR, states.parts.get(VECTOR))
            return Seen(x, vector, states.parts.get(MASK), states.parts.get(HIDDEN))

    def _normalized(self, name: str, x: tf.Tensor) -> tf.Tensor:
        if f"{name}_mean" not in self.variables:
            return x
        x = (x - self.variables[f"{name}_mean"]) * self.variables[f"{name}_scale"]
        return tf.clip_by_value(x, -_CLIP, _CLIP)

    def _add(self, name: str, shape: tuple[int, ...], value: float) -> None:
        initial = v1.constant_initializer(value)
        self.variables[name] = v1.get_variable(
            name, shape, initializer=initial, trainable=False, use_resource=True
        )


def _minus(states: tf.Tensor, state: tf.Variable) -> tf.Tensor:
    """TensorFlow broadcasts over flat rows in half the time that it takes over pictures."""
    rows = tf.reshape(states, [-1, state.shape.num_elements()]) - tf.reshape(state, [-1])
    return tf.reshape(rows, [-1, *state.shape])


def random_shift(images: tf.Tensor, most: int, noise: Noise) -> tf.Tensor:
    """Moves each image by up to `most` pixels each way, repeating edges (Kostrikov et al. 2021)."""
    for axis in (1, 2):
        side = images.shape[axis]
        offsets = tf.random.stateless_uniform(
            [tf.shape(images)[0], 1], noise.key(f"shift{axis}"), -most, most + 1, tf.int32
        )
        sources = tf.clip_by_value(tf.range(side) + offsets, 0, side - 1)
        images = tf.gather(images, sources, axis=axis, batch_dims=1)
    return images
