"""An algorithm's networks in the training graph: their placeholders, copies and optimizers."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent.networks.acting import ONLINE, ActingGraph
from agent.networks.averaging import Averaging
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
    target: Returns | None
    gradients: dict[str, tf.Tensor]  # Before clipping.
    gradient_norm: tf.Tensor
    measures: dict[str, tf.Tensor]  # Batch means that get a curve each.


class Model:
    """Adds the online network, which plays, and its pass over a fed batch to the default graph.

    An algorithm builds its target and loss from `prediction`, and calls `minimize`. It may add more
    networks, and call `minimize` for each."""

    def __init__(self, settings: Settings, layout: Layout, num_actions: int) -> None:
        self._settings, self.num_actions = settings, num_actions
        blueprint = Blueprint.of(settings)
        self.head, self.objectives = blueprint.head, list[Objective]()
        self.inputs = Inputs.of(settings, layout)
        self.online = Network(ONLINE, blueprint, num_actions)
        self.copies: list[Network] = []  # Of the online network.
        self._originals: dict[Network, Network] = {}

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

        self.averaging = pick(Averaging, settings)
        self.play_network = self.copy("average") if self.averaging else self.online
        self.acting = ActingGraph(self.inputs, self.play_network)

    @property
    def objective(self) -> Objective:
        """The first, which the curves and diagnostics are about."""
        return self.objectives[0]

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
        """For the placeholders that `batch` has values for."""
        feed = {x: batch[name] for name, x in self._arrays.items() if batch.get(name) is not None}
        for name, states in self._states.items():
            if batch.get(name) is not None:
                feed |= states.feed(batch[name], batch.get(name.replace("states", "hidden")))
        return feed

    def network(self, name: str, num_outputs: int | None = None, **changes: Any) -> Network:
        """A network with first weights of its own, under the run's settings but for `changes`."""
        seed = zlib.crc32(name.encode(), self._settings.seed)
        settings = dataclasses.replace(self._settings, seed=seed, **changes)
        return Network(name, Blueprint.of(settings), num_outputs or self.num_actions)

    def copy(self, name: str, of: Network | None = None) -> Network:
        """Another set of weights, which starts equal to the online network's or to that `of`."""
        original = of or self.online
        copy = Network(name, original.blueprint, original.num_actions)
        self._originals[copy] = original
        self.copies += [copy] * (original is self.online)
        return copy

    def snapshot(self) -> Network:
        """A copy that no checkpoint holds. It has no values until it `follow`s."""
        snapshot = Network("snapshot", self.online.blueprint, self.num_actions, saved=False)
        snapshot(self.seen)  # Makes its variables.
        self._originals[snapshot] = self.online
        return snapshot

    def follow(self, copy: Network, share: float | tf.Tensor) -> tf.Operation:
        """The op that moves `copy` that share of the way to its original's weights."""
        leader = self._originals[copy].variables
        hard = not tf.is_tensor(share) and share == 1
        with tf.name_scope(f"update_{copy.name}"):
            return tf.group([
                own.assign(leader[name]) if hard else own.assign_add(share * (leader[name] - own))
                for name, own in copy.variables.items()
            ])  # fmt: skip

    def minimize(
        self,
        losses: Loss,
        target: Returns | None = None,
        network: Network | None = None,
        rate_share: float = 1.0,
        **measures: tf.Tensor,
    ) -> Objective:
        """Gives the online network, or `network`, an optimizer at that share of the learning rate.

        `target` is for the diagnostics, and `measures` are for the curves."""
        s, network = self._settings, network or self.online
        with tf.name_scope("loss/"):
            loss = (tf.reduce_sum if s.loss_reduction == "sum" else tf.reduce_mean)(losses.values)
            means = {name: tf.reduce_mean(x) for name, x in measures.items()}
        scope = f"optimizer{len(self.objectives) + 1}" if self.objectives else ""
        with tf.name_scope("train"), v1.variable_scope(scope, auxiliary_name_scope=False):
            rate, variables = self.learning_rate * rate_share, network.variables
            zero = tf.UnconnectedGradients.ZERO
            gradients = clipped = tf.gradients(
                loss, [*variables.values()], unconnected_gradients=zero
            )
            norm = tf.linalg.global_norm(gradients)
            if s.max_grad_norm:
                clipped, _ = tf.clip_by_global_norm(gradients, s.max_grad_norm, norm)
            pairs = list(zip(clipped, variables.values(), strict=True))
            train_op = pick(OPTIMIZERS[s.optimizer], s).apply(pairs, rate)
            if s.weight_decay:
                with tf.control_dependencies([train_op, *gradients]):
                    train_op = _decay_kernels(network, 1 - rate * s.weight_decay)
        named = dict(zip(variables, gradients, strict=True))
        self.objectives += [
            Objective(train_op, loss, losses.priorities, target, named, norm, means)
        ]
        return self.objectives[-1]


def _decay_kernels(network: Network, left: tf.Tensor) -> tf.Operation:
    """Apart from the gradient, so that the optimizer does not rescale it (AdamW's way)."""
    kernels = [x for name, x in network.variables.items() if name.endswith("/kernel")]
    return tf.group([x.assign(x.read_value() * left, read_value=False) for x in kernels])
