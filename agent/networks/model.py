"""The online network in the training graph, with what every algorithm needs around it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent.networks.acting import ONLINE, ActingGraph
from agent.networks.heads.base import Loss, Returns
from agent.networks.inputs import FedStates, Inputs, Seen
from agent.networks.network import Blueprint, Network
from agent.networks.noise import Noise
from agent.networks.optimizers import OPTIMIZERS
from agent.states import Layout
from settings import Settings, pick
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class Objective:
    """The train op, and what can be read beside it."""

    train_op: tf.Operation
    loss: tf.Tensor
    priorities: tf.Tensor
    target: Returns
    gradients: dict[str, tf.Tensor]  # Before clipping.
    gradient_norm: tf.Tensor
    measures: dict[str, tf.Tensor]  # Batch means that get a curve each.


class Model:
    """Adds the online network's pass over a fed batch to the default graph. An algorithm then
    builds its target and loss from `prediction`, and calls `minimize`."""

    objective: Objective

    def __init__(self, settings: Settings, layout: Layout, num_actions: int) -> None:
        self._blueprint, self.num_actions = Blueprint.of(settings), num_actions
        self._optimizer = pick(OPTIMIZERS[settings.optimizer], settings)
        self._reduction, self._max_grad_norm = settings.loss_reduction, settings.max_grad_norm
        self._weight_decay = settings.weight_decay
        self.head = self._blueprint.head
        self.inputs = Inputs.of(settings, layout)
        self.online = Network(ONLINE, self._blueprint, num_actions)
        self.copies: list[Network] = []

        # Placeholders, named as the batch's fields that feed them.
        self._arrays: dict[str, tf.Tensor] = {}
        self._states: dict[str, FedStates] = {}
        with tf.name_scope("batch/"):
            self.learning_rate = v1.placeholder(tf.float32, [], "learning_rate")
            self.noise_seed = v1.placeholder(tf.int64, [], "noise_seed")
        self.noise = Noise(self.noise_seed)

        self.seen = self.fed_states("states")
        if settings.recurrent:
            self.seen = self.seen._replace(starts=self.fed("starts", tf.bool, (None,)))
        self.prediction = self.online(self.seen, self.noise.fork("online"))
        self.activations = self.online.activations
        with tf.name_scope("taken"):
            self.taken = self.fed_actions("actions")
            q_taken = tf.reduce_sum(self.prediction.q * self.taken, axis=1)
        # What the target is for.
        self.estimate = q_taken if self.prediction.value is None else self.prediction.value

        self.play_network = self.copy("average") if settings.ema_decay else self.online
        self.acting = ActingGraph(self.inputs, self.play_network)

    def fed(
        self, name: str, dtype: tf.DType = "float32", shape: tuple[int | None, ...] = ()
    ) -> tf.Tensor:
        """A number, or an array of `shape`, for each example, from the batch's field `name`."""
        with tf.name_scope("batch/"):
            self._arrays[name] = v1.placeholder(dtype, [None, *shape], name)
        return self._arrays[name]

    def fed_number(self, name: str) -> tf.Tensor:
        """One for the whole batch."""
        with tf.name_scope("batch/"):
            self._arrays[name] = v1.placeholder(tf.float32, [], name)
        return self._arrays[name]

    def fed_actions(self, name: str) -> tf.Tensor:
        """The batch's field `name`, one-hot."""
        return tf.one_hot(self.fed(name, tf.int32), self.num_actions)

    def fed_states(self, name: str) -> Seen:
        """The batch's field `name`, as the network sees it."""
        with tf.name_scope("batch/"):
            self._states[name] = self.inputs.placeholder(name)
        return self.inputs(self._states[name], self.noise.fork(name))

    def feed(self, batch: Mapping[str, Any]) -> dict[tf.Tensor, Any]:
        feed = {placeholder: batch[name] for name, placeholder in self._arrays.items()}
        for name, states in self._states.items():
            feed |= states.feed(batch[name], batch.get(name.replace("states", "hidden")))
        return feed

    def copy(self, name: str) -> Network:
        """Another set of weights, which starts equal to the online network's."""
        self.copies.append(Network(name, self._blueprint, self.num_actions))
        return self.copies[-1]

    def snapshot(self) -> Network:
        """A set of weights that no checkpoint holds. It has no values until it `follow`s."""
        return Network("snapshot", self._blueprint, self.num_actions, saved=False)

    def follow(self, copy: Network, share: float | tf.Tensor) -> tf.Operation:
        """The op that moves `copy` that share of the way to the online weights."""
        online = self.online.variables
        hard = not tf.is_tensor(share) and share == 1
        with tf.name_scope(f"update_{copy.name}"):
            return tf.group([
                own.assign(online[name]) if hard else own.assign_add(share * (online[name] - own))
                for name, own in copy.variables.items()
            ])  # fmt: skip

    def minimize(self, losses: Loss, target: Returns, **measures: tf.Tensor) -> None:
        """Builds `objective`. `target` is for the diagnostics, and `measures` for the curves."""
        with tf.name_scope("loss/"):
            loss = (tf.reduce_sum if self._reduction == "sum" else tf.reduce_mean)(losses.values)
            means = {name: tf.reduce_mean(x) for name, x in measures.items()}
        with tf.name_scope("train"):
            variables = self.online.variables
            gradients = clipped = tf.gradients(loss, list(variables.values()))
            norm = tf.linalg.global_norm(gradients)
            if self._max_grad_norm:
                clipped, _ = tf.clip_by_global_norm(gradients, self._max_grad_norm, norm)
            pairs = list(zip(clipped, variables.values(), strict=True))
            train_op = self._optimizer.apply(pairs, self.learning_rate)
            if self._weight_decay:
                with tf.control_dependencies([train_op, *gradients]):
                    train_op = self._decay_kernels()
        named = dict(zip(variables, gradients, strict=True))
        self.objective = Objective(train_op, loss, losses.priorities, target, named, norm, means)

    def _decay_kernels(self) -> tf.Operation:
        """Apart from the gradient, so that the optimizer does not rescale it (AdamW's way)."""
        left = 1 - self.learning_rate * self._weight_decay
        kernels = [x for name, x in self.online.variables.items() if name.endswith("/kernel")]
        return tf.group([x.assign(x.read_value() * left, read_value=False) for x in kernels])
