"""What every optimizer offers, and the variables that optimizers keep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from utils.system.tensorflow_loader import tf, v1

Gradients = list[tuple["tf.Tensor", "tf.Variable"]]


@dataclass(frozen=True)
class Optimizer(ABC):
    """An optimizer's fields are the settings that it uses."""

    @abstractmethod
    def apply(self, gradients: Gradients, learning_rate: tf.Tensor) -> tf.Operation:
        """The op that makes one step."""


def count_step() -> tf.Tensor:
    """The number of this update, from 1."""
    return slot("optimizer_steps", [], tf.float64).assign_add(1.0).value()


def slot(
    name: str, shape: list[int], dtype: tf.DType = "float32", initializer: Any = None
) -> tf.Variable:
    """A variable that is saved with the run but not trained. By default it starts at zero."""
    initializer = initializer or v1.zeros_initializer(dtype)
    return v1.get_variable(name, shape, dtype, initializer, trainable=False, use_resource=True)
