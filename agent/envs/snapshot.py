"""Captures a Gymnasium environment mid-game without pickle, if it holds plain data or MuJoCo."""

import copy
import dataclasses
import enum
import hashlib
import inspect
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from agent.envs import physics
from agent.envs.base import CannotRestore
from agent.envs.own_reward import RewardMeter, layers
from agent.envs.tables import Tables, is_table

# Constructor arguments, and the toy-text games' large constant transition table.
_CONSTANT = {"_saved_kwargs", "_cached_spec", "spec", "metadata", "_metadata"}
_GYMNASIUM_CONSTANT = {"P"}
_SCALARS = {type(None), bool, int, float, str}
_MAX_DEPTH = 4  # Of functions that capture functions.


def attributes(layer: gym.Env[Any, Any]) -> dict[str, Any]:
    """Those of an env or a wrapper that may hold its state."""
    return {name: x for name, x in vars(layer).items() if not _is_constant(layer, name, x)}


def capture(env: gym.Env[Any, Any], tables: Tables | None) -> list[dict[str, Any]] | str:
    """The attributes of the env and each wrapper, or the reason why they cannot be kept."""
    entries = []
    for layer in layers(env):
        values, digests, generators, fixed = {}, {}, dict[str, Any](), {}
        owners: set[int] = set()
        simulations = {}
        if view := physics.holds_view(attributes(layer)):
            return f"{type(layer).__name__}.{view} is a view of MuJoCo's memory, not a copy"
        for name, value in attributes(layer).items():
            if isinstance(value, gym.Space):
                found = _seeded_spaces(value, name)
                generators |= {key: space.np_random.bit_generator.state for key, space in found}
            if mark := _fingerprint(value):
                fixed[name] = mark
                continue
            if isinstance(value, np.random.Generator):
                generators[name] = value.bit_generator.state
            elif physics.is_simulation(value):
                simulations[name] = physics.capture(value)
            elif not _is_plain(value, owners):
                return f"{type(layer).__name__}.{name} is not plain data of its own"
            elif tables and is_table(value):
                digests[name] = tables.add(value)
            else:
                values[name] = copy.deepcopy(value)
        entry = {"values": values, "tables": digests, "generators": generators, "fixed": fixed}
        entries.append(entry | {"simulations": simulations, "type": type(layer).__name__})
    return entries


def restore(env: gym.Env[Any, Any], saved: list[dict[str, Any]] | str, tables: Tables) -> None:
    """`env` must have been reset once, so that its generators exist. A refusal changes nothing."""
    if isinstance(saved, str):
        raise CannotRestore(saved)
    if [type(layer).__name__ for layer in layers(env)] != [entry["type"] for entry in saved]:
        raise CannotRestore("the environment's wrappers have changed")
    generators, large, simulations = [], [], []
    for layer, entry in zip(layers(env), saved, strict=True):
        for name, digest in entry["tables"].items():
            try:
                large.append((layer, name, tables.get(digest, vars(layer).get(name))))
            except KeyError:
                raise CannotRestore(f"{entry['type']}.{name} has changed") from None
        for name, mark in entry.get("fixed", {}).items():
            if _fingerprint(vars(layer).get(name)) != mark:
                raise CannotRestore(f"{entry['type']}.{name} has changed, and is not plain data")
        for name, arrays in entry["simulations"].items():
            if not physics.fits(simulation := vars(layer).get(name), arrays):
                raise CannotRestore(f"{entry['type']}.{name} is another MuJoCo model or version")
            simulations.append((simulation, arrays))
        for name, state in entry["generators"].items():
            attribute, *indices = name.split("/")
            holder = vars(layer).get(attribute)
            for index in indices:  # Its fingerprint has shown that the space is still the same.
                holder = _members(holder)[int(index)]
            generator = holder.np_random if isinstance(holder, gym.Space) else holder
            if not isinstance(generator, np.random.Generator):
                raise CannotRestore(f"{entry['type']}.{name} is no longer a generator")
            generators.append((generator, state))
    for simulation, arrays in simulations:
        physics.restore(simulation, arrays)
    for generator, state in generators:
        generator.bit_generator.state = state
    for layer, entry in zip(layers(env), saved, strict=True):
        if "fixed" in entry:  # Then the entry names every attribute, and the rest were deleted.
            named = {*entry["values"], *entry["tables"], *entry["generators"], *entry["fixed"]}
            named |= entry["simulations"].keys()
            for name, value in attributes(layer).items():
                if name not in named and value is not None:
                    delattr(layer, name)
        vars(layer).update(entry["values"])
    for layer, name, table in large:
        vars(layer)[name] = table


def _members(space: Any) -> list[gym.Space[Any]]:
    members = getattr(space, "spaces", ())
    return list(members.values() if isinstance(members, dict) else members)


def _seeded_spaces(space: gym.Space[Any], name: str) -> Iterator[tuple[str, gym.Space[Any]]]:
    """An env may sample its own spaces, and each member of a Dict or Tuple has a generator."""
    if space._np_random is not None:
        yield name, space
    for index, member in enumerate(_members(space)):
        yield from _seeded_spaces(member, f"{name}/{index}")


def _fingerprint(value: Any, depth: int = 0) -> str | None:
    """For a function, class or space. These cannot be saved, so a resume checks that the new env
    has the same ones. A function counts with the values that it has captured."""
    if isinstance(value, type):
        return value.__qualname__
    if isinstance(value, gym.Space):
        return repr(value)
    if not inspect.isfunction(value) or depth > _MAX_DEPTH:
        return None
    code, marks = value.__code__, []
    cells = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
    for held in (*cells, value.__defaults__, value.__kwdefaults__, vars(value)):
        if isinstance(held, gym.Env):
            continue
        mark = _text(held) if _is_plain(held, set()) else _fingerprint(held, depth + 1)
        if not mark:
            return None
        marks.append(mark)
    constants = [repr(x) for x in code.co_consts if _is_plain(x, set())]
    text = repr((code.co_qualname, code.co_code, code.co_names, constants, marks))
    return hashlib.sha256(text.encode()).hexdigest()


def _text(value: Any) -> str:
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return repr(value)


def as_text(value: Any) -> str:
    """Short, and equal for equal data. Anything else is known only by its type."""
    text = _text(_as_data(value))
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return text if len(text) < 200 else f"{text[:40]}... {digest}"


def _as_data(value: Any, depth: int = 0) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike | enum.Enum):
        return str(value)
    if dataclasses.is_dataclass(value) or isinstance(value, types.SimpleNamespace):
        value = value if isinstance(value, type) else getattr(value, "__dict__", value)
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return sorted((str(key), _as_data(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list | tuple | set | frozenset) and depth < _MAX_DEPTH:
        items = [_as_data(item, depth + 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=repr)
    return value if _is_plain(value, set()) else f"a {type(value).__name__}"


def _is_constant(layer: object, name: str, value: Any) -> bool:
    """Whether a new instance has an equally good one: how it was made, or what it draws with."""
    if name in _CONSTANT or (isinstance(layer, gym.Wrapper) and name == "env"):
        return True
    if name in _GYMNASIUM_CONSTANT and type(layer).__module__.startswith("gymnasium."):
        return True
    if inspect.ismethod(value) and isinstance(value.__self__, RewardMeter):
        return True
    sample = value[0] if isinstance(value, list) and value else value
    from_pygame = type(sample).__module__.startswith("pygame")
    draws = from_pygame and type(sample).__name__ in ("Surface", "Clock", "Font")
    draws |= type(value).__name__ == "MujocoRenderer"
    return draws or isinstance(value, EnvSpec)


def _is_plain(value: Any, owners: set[int]) -> bool:
    if isinstance(value, np.ndarray | list | dict):
        # Two names for one object, or views of one array, would come back as two objects.
        owner = value.base if isinstance(value, np.ndarray) and value.base is not None else value
        is_read_only = isinstance(owner, np.ndarray) and not owner.flags.writeable
        if id(owner) in owners and not is_read_only:
            return False
        owners.add(id(owner))
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    if type(value) in (list, tuple):
        return set(map(type, value)) <= _SCALARS or all(_is_plain(x, owners) for x in value)
    if type(value) is dict:
        return all(_is_plain(item, owners) for pair in value.items() for item in pair)
    return type(value) in _SCALARS
