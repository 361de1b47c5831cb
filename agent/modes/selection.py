"""Compares a command's learning flags with a saved run."""

from typing import Any

from agent.envs import ids
from settings import LEARNING_NAMES, Settings


def learning_flags(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in LEARNING_NAMES}


def differing(saved: Settings, given: dict[str, Any]) -> list[str]:
    """The flags that ask for something else than the run has. Auto fits any value."""
    flags = learning_flags(given)
    return [name for name in flags if flags[name] not in (None, getattr(saved, name))]


def ruling_out(saved: Settings, given: dict[str, Any]) -> list[str]:
    """Outside training, flags only select among runs, and a bare game name fits any spelling."""
    names = differing(saved, given)
    return [name for name in names if name != "env" or not ids.selects(given[name], saved.env)]
