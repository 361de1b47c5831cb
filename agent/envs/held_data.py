"""The data that an env is made from, where its text would not tell two data sets apart."""

import contextlib
import dis
import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from agent.envs.tables import is_table
from agent.user_code.digests import Digester
from agent.user_code.faults import is_library

_MAX_DEPTH = 5


def digest_of_tables(holders: Any) -> str:
    """Of every data frame, tensor and large array within `holders`. Empty if there is none."""
    digest = Digester()
    found = [digest(_contents(table)) for table in _tables(holders, _MAX_DEPTH, {})]
    return f"{len(found)} of digest {digest(found)[:12]}" if found else ""


def arguments_of(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """What an existing env was made with, as far as it shows: the attributes that only `__init__`
    sets, if they are named after its parameters or are data frames."""
    kind = type(env)
    methods = [x for base in kind.__mro__ for name, x in vars(base).items() if name != "__init__"]
    steps = (step for x in methods if inspect.isfunction(x) for step in dis.get_instructions(x))
    variables = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    parameters = inspect.signature(kind.__init__).parameters.keys() - {"render_mode"}
    return {
        name: x
        for name, x in vars(env).items()
        if name not in variables
        and (_is_frame(x) or (name.lstrip("_") in parameters and _is_constant(x)))
    }


def _is_constant(value: Any) -> bool:
    return isinstance(value, int | float | str | tuple) or is_table(value)


def _is_frame(value: Any) -> bool:
    """A table or tensor of pandas, Polars, PyTorch and the like."""
    return hasattr(type(value), "__array__") and not isinstance(value, np.ndarray | np.generic)


def _tables(value: Any, depth: int, seen: dict[int, Any]) -> Iterator[Any]:
    if id(value) in seen or not depth or isinstance(value, int | float | str):
        return
    seen[id(value)] = value
    if _is_frame(value) or (isinstance(value, np.ndarray) and is_table(value)):
        yield value
    else:
        for member in _members(value):
            yield from _tables(member, depth - 1, seen)


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict | list | tuple):
        return list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if inspect.ismethod(value):
        return [value.__self__]
    if inspect.isfunction(value) and not is_library(value.__code__.co_filename):
        with contextlib.suppress(ValueError):  # A variable that it refers to is not yet set.
            seen = inspect.getclosurevars(value)
            return [*seen.nonlocals.values(), *seen.globals.values(), *(value.__defaults__ or ())]
    if isinstance(value, type | gym.Env | gym.Space) or inspect.ismodule(value):
        return []
    return list(getattr(value, "__dict__", {}).values())


def _contents(table: Any) -> Any:
    columns = list(map(str, getattr(table, "columns", ())))
    with contextlib.suppress(Exception):  # Such as a tensor on a GPU.
        if type(table).__module__.startswith("pandas"):  # NumPy would not read its dates.
            table = sys.modules["pandas"].util.hash_pandas_object(table)
        return columns, np.asarray(table)
    return columns
