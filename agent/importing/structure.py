"""Puts a foreign network's layers in order, by their shapes and names."""

import dataclasses
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from agent.importing.pairing import Weights, listed
from settings import UsageError
from utils.cli import console

_MAX_LAYERS = 7  # Out of order, of each kind: their order is found by trying all.


@dataclass(frozen=True)
class Structure:
    convs: list[Weights]
    hidden: list[Weights]
    output: Weights  # Q, the advantages of a dueling network, or an actor's logits.
    value_hidden: Weights | None = None
    value_output: Weights | None = None  # A dueling network's, or a critic's.
    is_actor: bool = False
    linear: tuple[str, ...] = ()  # The hidden layers that are known to have no activation.

    @property
    def first_dense(self) -> Weights:
        return self.hidden[0] if self.hidden else self.output

    @property
    def layers(self) -> list[Weights]:
        last = self.output, self.value_hidden, self.value_output
        return [*self.convs, *self.hidden, *filter(None, last)]


def analyse(
    layers: list[Weights],
    dueling: bool | None,
    is_actor: bool | None,
    value_layers: Collection[str] | None,
) -> Structure:
    """The last three are the user's word, for where names do not say."""
    convs = [layer for layer in layers if layer.kernel.ndim == 4]
    dense = [layer for layer in layers if layer.kernel.ndim == 2]
    if not dense:
        raise UsageError(f"a network needs a dense layer: {listed(layers)}")
    if is_actor is None:
        is_actor = is_named_as_actor(layers) and not dueling
    if is_actor:  # Stable Baselines 2 adds a Q layer that its policies never use.
        dense = [layer for layer in dense if not layer.name.endswith("/q")] or dense
    single = [layer for layer in dense if layer.units == 1]
    value_output = next(filter(_is_value, single), single[-1] if single else None)
    rest = [layer for layer in dense if layer is not value_output]

    if not value_output or (not _is_value(value_output) and _is_chain(dense) and len(single) == 1):
        *hidden, output = _chain(dense)
        return Structure(_chain(convs), hidden, output, is_actor=is_actor)
    if not is_actor and (dueling is False or not (dueling or _is_value(value_output))):
        raise UsageError(
            f"{value_output} has one output; add --dueling if it is a dueling network's value, or "
            "--algorithm=a2c if it is a critic"
        )
    if value_layers is None:
        own = [layer for layer in convs + rest if _is_value(layer)]
        own = own or _unnamed_twin(rest, value_is_last=value_output is dense[-1])
    else:
        own = [layer for layer in convs + rest if layer.name in value_layers]
        if len(own) < len(value_layers):
            raise UsageError(f"--value_layers must be among {listed(x.name for x in convs + rest)}")
    convs, rest = ([layer for layer in group if layer not in own] for group in (convs, rest))
    if not rest:
        raise UsageError(f"it holds a critic but no actor: {listed(dense)}")
    *hidden, output = _chain(rest)
    found = Structure(_chain(convs), hidden, output, next(iter(own), None), value_output, is_actor)
    twins = not own or [x.kernel.shape for x in own] == [x.kernel.shape for x in hidden[-1:]]
    if twins and value_output.inputs == output.inputs:
        return found
    if not is_actor:
        raise UsageError(f"the dueling streams differ: {listed([*own, value_output, *rest])}")
    console.warn("the critic is a network of its own, so the actor is imported alone")
    return dataclasses.replace(found, value_hidden=None, value_output=None)


def is_named_as_actor(layers: list[Weights]) -> bool:
    # A DQN's whole online network is often called its policy net.
    policy = [_is_named(layer, "policy|pi") for layer in layers]
    named = any(_is_named(x, "actor|critic") for x in layers if x.kernel.ndim == 2)
    return named or (any(policy) and not all(policy))


def with_value_column(structure: Structure) -> Structure:
    """keras-rl's dueling: one layer gives the value, and then the advantages."""
    whole = structure.output
    value, advantages = (
        Weights(whole.name, whole.kernel[:, part], whole.bias[part]) for part in np.s_[:1, 1:]
    )
    # It is put on top of the plain model, whose own Q layer stays.
    linear = tuple(x.name for x in structure.hidden[-1:] if x.units == advantages.units)
    return dataclasses.replace(structure, output=advantages, value_output=value, linear=linear)


def with_two_logits(structure: Structure) -> Structure:
    """A sigmoid of z is the softmax of (0, z)."""
    one = structure.output
    two = Weights(one.name, np.pad(one.kernel, ((0, 0), (1, 0))), np.pad(one.bias, (1, 0)))
    return dataclasses.replace(structure, output=two)


def _unnamed_twin(dense: list[Weights], value_is_last: bool) -> list[Weights]:
    """Two hidden layers of one shape that cannot follow each other belong to two streams. They are
    taken to have been made in the same order as the streams' outputs."""
    pairs = [
        (a, b) for a, b in itertools.combinations(dense, 2) if a.kernel.shape == b.kernel.shape
    ]
    if any(a.inputs == a.units for a, _ in pairs):
        raise UsageError(
            f"nothing says which of {listed(dense)} feed only the value; name those in "
            "--value_layers=A,B, or give --value_layers= if the streams share them all"
        )
    return [pair[value_is_last] for pair in pairs]


def _is_chain(layers: list[Weights] | tuple[Weights, ...]) -> bool:
    return all(a.units == b.inputs for a, b in itertools.pairwise(layers))


def _chain(layers: list[Weights]) -> list[Weights]:
    """The order in which each layer's width feeds the next; the file's order settles a tie."""
    for order in itertools.permutations(layers) if len(layers) <= _MAX_LAYERS else [layers]:
        if _is_chain(order):
            return list(order)
    raise UsageError(f"these layers do not form one chain: {listed(layers)}; see --scope")


def _is_value(layer: Weights) -> bool:
    return _is_named(layer, "val|critic|vf?") and not _is_named(layer, "action_?val|adv|q_?val")


def _is_named(layer: Weights, words: str) -> bool:
    """Words of one or two letters count only on their own."""
    name = re.sub("eval|actor_?critic", "", layer.name.lower())
    patterns = (w if len(w.strip("?")) > 2 else rf"(^|[/_]){w}($|[/_\d])" for w in words.split("|"))
    return bool(re.search("|".join(patterns), name))
