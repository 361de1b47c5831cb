"""Compares a command's learning flags with a saved run."""

import os
from typing import Any

from agent.envs import ids
from settings import LEARNING_NAMES, Settings
from utils.layout import user_path


def learning_flags(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in LEARNING_NAMES}


def differing(saved: Settings, given: dict[str, Any]) -> list[str]:
    """The flags that ask for something else than the run has. Auto fits any value."""
    flags = {name: value for name, value in learning_flags(given).items() if value is not None}
    return [name for name in flags if not _same(name, flags[name], getattr(saved, name))]


def same_flags(saved: Any, flags: dict[str, Any]) -> bool:
    if not isinstance(saved, dict) or saved.keys() != flags.keys():
        return False
    return all(_same(name, flags[name], saved[name]) for name in flags)


def ruling_out(saved: Settings, given: dict[str, Any]) -> list[str]:
    """Outside training, flags only select among runs, and a bare game name fits any spelling."""
    names = differing(saved, given)
    return [name for name in names if name != "env" or not ids.selects(given[name], saved.env)]


def _same(name: str, one: Any, other: Any) -> bool:
    if name == "init_from" and one and other:
        one, other = (os.path.realpath(user_path(str(path))) for path in (one, other))
    return bool(one == other)
