"""A part is a class: an algorithm, a head, a torso or an optimizer.

A setting names one by its short name in our table, or as `module:Class`. A user's class declares
settings of its own as annotated attributes with defaults, which a JSON object after the name
overrides: `idea:Expectile{"tau": 0.7}`.
"""

import dataclasses
import functools
import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from agent.user_code.modules import import_user_module
from settings import SPECS, UsageError

T = TypeVar("T")
_NAME = re.compile(r"\s*([\w.]+:\w+)\s*(\{.*)?", re.S)
# Classes that a Python program has handed us, which need not be importable.
_HANDED: dict[str, type] = {}


@dataclass(frozen=True)
class Table(Generic[T]):
    flag: str
    base: Any  # The class that every such part derives from.
    ours: dict[str, type[T]]

    def __getitem__(self, text: str) -> type[T]:
        """A user's class is imported, and comes with the settings in `text` applied."""
        if not is_users(text):
            self.check(text)
            return self.ours[text]
        name, given = split(self.flag, text)
        module, _, attribute = name.partition(":")
        found = _HANDED.get(name) or getattr(import_user_module(module), attribute, None)
        if not isinstance(found, type) or not issubclass(found, self.base):
            raise UsageError(
                f"--{self.flag}: {module} has no subclass of qarcade.{self.base.__name__} named "
                f"{attribute}"
            )
        if missing := sorted(getattr(found, "__abstractmethods__", ())):
            raise UsageError(f"--{self.flag}: {name} must define {', '.join(missing)}")
        kind: type[T] = _configured(found, json.dumps(_own_values(self.flag, found, given)))
        return kind

    def check(self, text: str) -> None:
        """Of the spelling alone, so it imports nothing."""
        if is_users(text):
            split(self.flag, text)
        elif text not in self.ours:
            raise UsageError(
                f"--{self.flag}={text[:60]!r} is not one of {', '.join(self.ours)}, or module:Class"
            )

    def in_full(self, text: str) -> str:
        """The one spelling that a run keeps, which lists each of the class's own settings."""
        if not is_users(text):
            return text
        return join(split(self.flag, text)[0], own_settings(self[text]))

    def name_of(self, kind: type, values: Mapping[str, Any]) -> str:
        """The text for a class that a Python program has handed us, with its own settings."""
        if short_name := next((name for name, x in self.ours.items() if x is kind), None):
            return join(short_name, values)
        _HANDED[name := f"{kind.__module__}:{kind.__name__}"] = kind
        return join(name, values)

    def nearest_of_ours(self, text: str) -> str:
        """The short name of the class that a user's derives from. Empty if it has none."""
        names = {kind: name for name, kind in self.ours.items()}
        return next((names[kind] for kind in self[text].__mro__ if kind in names), "")


def is_users(text: str) -> bool:
    return ":" in text


def split(flag: str, text: str) -> tuple[str, dict[str, Any]]:
    """`module:Class`, and the settings that follow it."""
    try:
        if match := _NAME.fullmatch(text):
            return match[1], json.loads(match[2] or "{}")
    except (ValueError, RecursionError):
        pass
    raise UsageError(
        f"--{flag}={text[:80]!r} is not like module:Class or 'module:Class{{\"name\": 1}}'"
    )


def join(name: str, values: Mapping[str, Any]) -> str:
    return name + json.dumps(values, sort_keys=True, default=repr) * bool(values)


def own_settings(kind: type) -> dict[str, Any]:
    """The annotated attributes whose default is a number, a switch or text."""
    found = {name: getattr(kind, name, None) for name in _annotations(kind) if name not in SPECS}
    return {name: x for name, x in found.items() if isinstance(x, bool | int | float | str)}


def _annotations(kind: type) -> dict[str, Any]:
    found = {n: x for base in kind.__mro__[::-1] for n, x in inspect.get_annotations(base).items()}
    return {name: x for name, x in found.items() if "ClassVar" not in str(x) and name[0] != "_"}


def _own_values(flag: str, kind: type, given: dict[str, Any]) -> dict[str, Any]:
    values, annotations = own_settings(kind), _annotations(kind)
    if unknown := given.keys() - values.keys():
        name = min(unknown)
        hint = f"give --{name}" if name in SPECS else f"it has {', '.join(values) or 'none'}"
        raise UsageError(f"--{flag}: {kind.__name__} has no setting of its own {name!r}; {hint}")
    for name, default in values.items():
        wanted = float if annotations[name] in (float, "float") else type(default)
        value = given.get(name, default)
        value = float(value) if wanted is float and type(value) is int else value
        if type(value) is not wanted or value != value:
            raise UsageError(f"--{flag}: {name}={value!r:.60} is not of type {wanted.__name__}")
        values[name] = value
    return values


@functools.cache
def _configured(kind: type, values: str) -> Any:
    """A subclass with other defaults. A user's class need not repeat its base's @dataclass."""
    body = json.loads(values) | {"__module__": kind.__module__, "__doc__": kind.__doc__}
    fields = {n: x for n, x in _annotations(kind).items() if n in body or n in SPECS}
    configured = type(kind)(kind.__name__, (kind,), body | {"__annotations__": fields})
    is_dataclass = dataclasses.is_dataclass(kind)
    return dataclass(frozen=True, kw_only=True)(configured) if is_dataclass else configured
