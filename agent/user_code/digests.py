"""Digests of data and code that are the same in every process."""

import collections
import dataclasses
import dis
import enum
import functools
import hashlib
import inspect
import os
import sys
import types
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from agent.user_code.faults import is_library

_SCALARS = {type(None), bool, int, float, complex, str, bytes, range}
_MAX_DEPTH = 40
# The attributes that hold what these callables run.
_CALLABLES: dict[type, tuple[str, ...]] = {
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    types.MethodType: ("__func__",),
}


class Digester:
    """Digests each object once, so it must not be kept while they change.

    It follows the user's code, and that of `packages`, to all the code and constants that it
    names, and collects their digests in `definitions`. Comments, docstrings and line numbers do
    not count. Another library's object is known only by its type.
    """

    def __init__(self, packages: Collection[str] = ()) -> None:
        self.definitions: dict[str, str] = {}
        self._packages = packages
        self._seen: dict[int, tuple[Any, str]] = {}  # Holding the object keeps its id from reuse.
        self._depth = 0

    def __call__(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return _hash(repr(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            self._depth += 1
            content = self._content(value) if self._depth < _MAX_DEPTH else None
            self._depth -= 1
            self._seen[id(value)] = value, _hash(repr((type(value).__name__, content)))
        return self._seen[id(value)][1]

    def _content(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return self._array(np.asarray(value))
        if isinstance(value, list | tuple | collections.deque):
            return list(value) if set(map(type, value)) <= _SCALARS else list(map(self, value))
        if isinstance(value, dict | types.MappingProxyType):
            return [(self(key), self(item)) for key, item in list(value.items())]
        if isinstance(value, set | frozenset):
            return sorted(map(self, value))
        if isinstance(value, enum.Enum):
            return value.name, self(value.value)
        if isinstance(value, os.PathLike | gym.Space):
            return str(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, types.CodeType):
            return [(x.opname, self(_argument(x, value))) for x in dis.get_instructions(value)]
        return self._object(value)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject:
            return self(array.tolist())
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data if array.nbytes else b""
        return str(array.dtype), array.shape, hashlib.sha256(data).hexdigest()

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if inspect.isfunction(value) and self._follows(value.__globals__.get("__name__")):
            return self._function(value)
        if kind in _CALLABLES:
            return [self(getattr(value, name)) for name in _CALLABLES[kind]]
        if kind.__module__.startswith("pandas") and hasattr(kind, "to_numpy"):
            return self(value.to_numpy())
        if isinstance(value, gym.Env | types.ModuleType):
            return None
        attributes = getattr(value, "__dict__", {})
        if "__wrapped__" in attributes:  # By a library's decorator, such as `functools.cache`.
            return self(attributes["__wrapped__"])
        if inspect.isroutine(value) or kind is np.ufunc:
            return getattr(value, "__name__", None)
        if self._follows(kind.__module__) or kind.__name__ in ("SimpleNamespace", "Namespace"):
            fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
            slots = [self(getattr(value, field.name, None)) for field in fields]
            return self(kind), self(attributes), slots
        return None

    def _class(self, kind: type) -> str:
        for base in kind.__mro__:
            if self._follows(base.__module__):
                for name, member in list(vars(base).items()):
                    if not name.startswith("__") or inspect.isfunction(member):
                        self._define(f"{base.__module__}.{base.__qualname__}", name, member)
        return kind.__qualname__

    def _function(self, function: types.FunctionType) -> list[str]:
        self._define_globals(function.__globals__, sorted(set(_names_in(function.__code__))), ())
        cells = [x.cell_contents for x in function.__closure__ or () if x != types.CellType()]
        parts = function.__code__, function.__defaults__, function.__kwdefaults__, *cells
        return list(map(self, parts))

    def _define_globals(
        self, module: Mapping[str, Any], names: list[str], within: tuple[str, ...]
    ) -> None:
        """Also those of the user's other modules, as in `config.PENALTY`."""
        for name in names:
            if name not in module or name.startswith("__"):
                continue
            value = module[name]
            if not isinstance(value, types.ModuleType):
                self._define(module["__name__"], name, value)
            elif self._follows(value.__name__) and value.__name__ not in within:
                self._define_globals(vars(value), names, (*within, value.__name__))

    def _define(self, owner: str, name: str, value: Any) -> None:
        self.definitions[f"{owner}.{name}"] = self(value)

    def _follows(self, module: str | None) -> bool:
        package = (module or "builtins").partition(".")[0]
        if package == "__main__" or package in self._packages:
            return True
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        return not is_library(file) if file else package not in sys.stdlib_module_names


def _argument(instruction: dis.Instruction, code: types.CodeType) -> Any:
    """The constant or name itself and not its index, which a new docstring would shift."""
    if instruction.opcode in dis.hasconst and instruction.arg is not None:
        return code.co_consts[instruction.arg]
    return instruction.argval


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
