"""A run's parts that are a user's own classes: loading them, and noticing when they are edited."""

import importlib
from collections.abc import Mapping
from typing import Any

from agent.runs.rules import TABLES, unused_by_variant
from agent.user_code import parts
from agent.user_code.digests import Digester
from settings import Settings
from utils.run_folder.run_record import RunRecord
from utils.system.tensorflow_loader import load_tensorflow


def among(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: x for name in TABLES if parts.is_users(x := values.get(name) or "")}


def load(values: Mapping[str, Any], onednn: bool) -> dict[str, str]:
    """Imports those among `values`, and returns each with all of its own settings spelled out."""
    if named := among(values):
        load_tensorflow(onednn)  # Their modules may import it, and its switches are read only once.
        importlib.import_module("qarcade")  # Before a user's own `utils` can stand in its way.
    return {name: TABLES[name].in_full(text) for name, text in named.items()}


def describe(s: Settings) -> dict[str, Any]:
    """What a run keeps about them, so that it can be listed without importing anything."""
    code = {name: _digest(TABLES[name][text]) for name, text in among(vars(s)).items()}
    return {"code": code, "unused": unused_by_variant(s)} if code else {}


def edited(record: RunRecord) -> list[str]:
    """The classes whose code has changed since the run last trained."""
    then, now = record.parts.get("code", {}), describe(record.settings).get("code", {})
    names = [name for name in now if now[name] != then.get(name)]
    return [parts.split(name, getattr(record.settings, name))[0] for name in names]


def _digest(kind: type) -> str:
    """Of its methods and all of the user's code and constants that they name."""
    user_class = kind.__mro__[1]  # The first one only holds its settings.
    digest = Digester({user_class.__module__.partition(".")[0]})
    digest(user_class)
    return digest(sorted(digest.definitions.items()))
