"""From fed states to what the network sees."""

from __future__ import annotations

from dataclasses import dataclass

from agent.networks.noise import Noise
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class Scaling:
    center_frames: bool
    pixel_divisor: float
    augment_shift: int


class Inputs:
    def __init__(self, scaling: Scaling, state_shape: tuple[int, ...]) -> None:
        self._scaling, self._shape = scaling, state_shape
        self.is_image = len(state_shape) == 3
        self.variables: dict[str, tf.Variable] = {}
        if scaling.center_frames:
            zeros = v1.zeros_initializer()
            mean = v1.get_variable(
                "mean_state", state_shape, initializer=zeros, trainable=False, use_resource=True
            )
            self.variables["mean_state"] = mean

    def placeholder(self, name: str) -> tf.Tensor:
        return v1.placeholder(tf.uint8 if self.is_image else tf.float32, [None, *self._shape], name)

    def __call__(self, states: tf.Tensor, shift_noise: Noise | None = None) -> tf.Tensor:
        with tf.name_scope("inputs"):
            x = tf.cast(states, tf.float32)
            if self._scaling.center_frames:
                x -= self.variables["mean_state"]
            if shift_noise and self._scaling.augment_shift:
                x = random_shift(x, self._scaling.augment_shift, shift_noise)
            return x * (1 / self._scaling.pixel_divisor) if self.is_image else x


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
