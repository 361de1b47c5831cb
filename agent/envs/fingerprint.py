"""An env's code and starting state, by which a resume can tell that it has been edited."""

import contextlib
import dataclasses
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from unittest import mock

import numpy as np

from agent.envs import copies, ids, snapshot
from agent.envs.base import CannotRestore, EnvChanged, EnvSettings
from agent.envs.generic import GenericEnv
from agent.envs.own_reward import layers
from agent.envs.tables import is_table
from agent.user_code.digests import Digester

# Digests by name. None is for a value that changes with no edit, such as a clock's or a counter's.
Marks = dict[str, str | None]
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Fingerprint:
    code: Marks = field(default_factory=dict)  # Methods, class attributes and the globals they use.
    start: Marks = field(default_factory=dict)  # Each layer's attributes after its first reset.
    tables: dict[str, Any] = field(default_factory=dict)  # The large ones of those, by digest.
    classes: tuple[type, ...] = ()
    # Text attributes that differ from copy to copy, such as a temporary file's name or a session's
    # id. They stand for state outside the env, and one copy must never be given another's.
    handles: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: EnvSettings) -> Self:
        """Makes and closes two copies in turn, so call it before the run's own are opened."""
        if ids.rom_of(settings.env):
            return cls()
        if copies.is_given(settings.env):  # It may have played already, so it has no start.
            return dataclasses.replace(cls._of_one_copy(settings), start={}, tables={}, handles=())
        first, second = cls._of_one_copy(settings), cls._of_one_copy(settings)
        code, start = _steady(second.code, first.code), _steady(second.start, first.start)
        tables = {digest: x for digest, x in second.tables.items() if digest in first.tables}
        handles = tuple(name for name in second.handles if start[name] is None)
        return cls(code, start, tables, second.classes, handles)

    def get_state(self) -> dict[str, Marks]:
        # A global that training has changed is a variable of the env's, and no constant.
        return {
            "code": _steady(self.code, _read_classes(self.classes).definitions),
            "start": self.start,
        }

    def check(self, saved: dict[str, Marks]) -> None:
        if self.code and not saved["code"]:
            raise CannotRestore("the checkpoint has no record of the env's code and wrappers")
        changed = _changed(saved["code"], self.code)
        changed = changed or [
            x for x in _changed(saved["start"], self.start) if x in saved["start"]
        ]
        if changed:
            names = ", ".join(changed[:_NAMES_SHOWN]) + ", ..." * (len(changed) > _NAMES_SHOWN)
            raise EnvChanged(f"the env has changed ({names}); training goes on with the new one")
        if self.handles:
            raise CannotRestore(f"{self.handles[0]} differs from one copy of the env to the next")

    @classmethod
    def _of_one_copy(cls, settings: EnvSettings) -> Self:
        """With no other to compare it with, any text attribute may be a handle."""
        texts: list[str] = []
        with (
            _fixed_entropy(),
            contextlib.closing(GenericEnv(ids.parse(settings.env), settings, draws=False)) as env,
        ):
            env.seed(np.random.SeedSequence(0))
            env.reset()
            classes = tuple(map(type, layers(env.gym_env)))
            digest, start, tables = _read_classes(classes), Marks(), dict[str, Any]()
            for depth, layer in enumerate(reversed(list(layers(env.gym_env)))):
                owner = type(layer).__name__ + f" (wrapper {depth})" * bool(depth)
                attributes = snapshot.attributes(layer)
                start |= {f"{owner}.{name}": digest(x) for name, x in attributes.items()}
                start[f"the attributes of {owner}"] = digest(sorted(attributes))
                texts += [f"{owner}.{name}" for name, x in attributes.items() if type(x) is str]
                tables |= {digest(x): x for x in attributes.values() if is_table(x)}
            code = Marks(digest.definitions)
            if env.spec.wrappers:
                code["its wrappers"] = digest([kind.__name__ for kind in classes])
            return cls(code, start, tables, classes, tuple(texts))


def _read_classes(classes: tuple[type, ...]) -> Digester:
    """An installed env's package counts as the user's code, but Gymnasium itself does not."""
    digest = Digester({kind.__module__.partition(".")[0] for kind in classes} - {"gymnasium"})
    digest(classes)
    return digest


def _steady(marks: Marks, again: Mapping[str, str | None]) -> Marks:
    return {name: mark if again.get(name, mark) == mark else None for name, mark in marks.items()}


def _changed(then: Marks, now: Marks) -> list[str]:
    pairs = {name: (then.get(name, ""), now.get(name, "")) for name in then | now}
    return [name for name, pair in pairs.items() if None not in pair and pair[0] != pair[1]]


@contextlib.contextmanager
def _fixed_entropy() -> Iterator[None]:
    """So that an `__init__` which draws random numbers draws the same ones every time."""
    # A NumPy generator with no seed, as `self.np_random` is at first, takes one from `randbits`.
    entropy = random.Random(0).getrandbits
    with mock.patch("numpy.random.bit_generator.randbits", entropy, create=True):
        yield
