"""An algorithm's networks in the training graph: their placeholders, copies and optimizers."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent.action_layout import ActionLayout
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
    estimate: tf.Tensor  # What the target is for.
    mean_estimate: tf.Tensor


class Model:
    """Adds the online network, which plays, and its pass over a fed batch to the default graph.

    An algorithm builds its target and loss from `prediction`, and calls `minimize`. It may add more
    networks, and call `minimize` for each."""

    def __init__(self, settings: Settings, layout: Layout, actions: ActionLayout) -> None:
        self._settings, self.action_layout = settings, actions
        self.num_actions = actions.num_outputs
        blueprint = Blueprint.of(settings)
        self.head, self.objectives = blueprint.head, list[Objective]()
        self.inputs = Inputs.of(settings, layout)
        self.online = Network(ONLINE, blueprint, self.num_actions, actions.num_continuous)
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
            self.actions = self._arrays["actions"]  # As they are stored.
            self.estimate = self.prediction.value  # What the target is for, unless `minimize` says.
            if self.estimate is None and actions.is_numbered:
                self.estimate = tf.reduce_sum(self.prediction.q * self.taken, axis=1)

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
        """The batch's field `name`: one-hot if actions are numbered, and otherwise vectors."""
        layout = self.action_layout
        actions = self.fed(name, layout.dtype, layout.shape)
        return tf.one_hot(actions, self.num_actions) if layout.is_numbered else actions

    def fed_states(self, name: str) -> Seen:
        """The batch's field `name`, as the network sees it."""
        with tf.name_scope("batch/"):
            self._states[name] = self.inputs.placeholder(name)
        return self.inputs(self._states[name], self.noise.fork(name))

    def is_fed(self, name: str) -> bool:
        return name in self._arrays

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
        sizes = (num_outputs, 0) if num_outputs else (self.num_actions, self.online.num_means)
        return Network(name, Blueprint.of(settings), *sizes)

    def copy(self, name: str, of: Network | None = None) -> Network:
        """Another set of weights, which starts equal to the online network's or to that `of`."""
        original = of or self.online
        copy = Network(name, original.blueprint, original.num_actions, original.num_means)
        self._originals[copy] = original
        self.copies += [copy] * (original is self.online)
        return copy

    def snapshot(self) -> Network:
        """A copy that no checkpoint holds. It has no values until it `follow`s."""
        sizes = self.num_actions, self.online.num_means
        snapshot = Network("snapshot", self.online.blueprint, *sizes, saved=False)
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

    def in_env_units(self, values: tf.Tensor) -> tf.Tensor:
        """Undoes the scaling of rewards, for values that a user is shown."""
        scale = self._settings.reward_scale if self.head.is_squashed else 1.0
        return values * self.inputs.variables.get("reward_unit", 1.0) / scale

    def minimize(
        self,
        losses: Loss,
        target: Returns | None = None,
        network: Network | Sequence[Network | tf.Variable] | None = None,
        rate_share: float = 1.0,
        estimate: tf.Tensor | None = None,
        **measures: tf.Tensor,
    ) -> Objective:
        """Gives the online network, or `network`, an optimizer at that share of the learning rate.

        `network` may list several, and variables too. `target` and the `estimate` of it are for the
        diagnostics, and `measures` are for the curves."""
        s, variables = self._settings, _variables(network or self.online)
        estimate = next(x for x in (estimate, self.estimate, losses.values) if x is not None)
        with tf.name_scope("loss/"):
            loss = (tf.reduce_sum if s.loss_reduction == "sum" else tf.reduce_mean)(losses.values)
            means = {name: tf.reduce_mean(x) for name, x in measures.items()}
            mean_estimate = self.in_env_units(tf.reduce_mean(estimate))
        scope = f"optimizer{len(self.objectives) + 1}" if self.objectives else ""
        with tf.name_scope("train"), v1.variable_scope(scope, auxiliary_name_scope=False):
            rate = self.learning_rate * rate_share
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
                    train_op = _decay_kernels(variables, 1 - rate * s.weight_decay)
        named = dict(zip(variables, gradients, strict=True))
        readings = target, named, norm, means, estimate, mean_estimate
        self.objectives.append(Objective(train_op, loss, losses.priorities, *readings))
        return self.objectives[-1]


def _variables(owner: Network | Sequence[Network | tf.Variable]) -> dict[str, tf.Variable]:
    if isinstance(owner, Network):
        return owner.variables
    groups = (x.variables.values() if isinstance(x, Network) else [x] for x in owner)
    return {variable.op.name: variable for group in groups for variable in group}


def _decay_kernels(variables: dict[str, tf.Variable], left: tf.Tensor) -> tf.Operation:
    """Apart from the gradient, so that the optimizer does not rescale it (AdamW's way)."""
    kernels = [x for name, x in variables.items() if name.endswith("/kernel")]
    return tf.group([x.assign(x.read_value() * left, read_value=False) for x in kernels])
