"""Imports the module of a user's `module:Id`."""

import importlib
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

import numpy as np

from agent.user_code.faults import explain
from agent.user_code.generators import GlobalGenerators
from settings import UsageError
from utils.system.parcel import MODULES_VARIABLE

_OUR_NAMES = ("agent", "utils", "settings", "main")
SHADOWING: dict[str, ModuleType] = {}  # The user's modules of those names, once imported.


def import_user_module(name: str) -> ModuleType:
    """Imports as a script in the current folder would, so the module sees its own `utils`."""
    if name in _OUR_NAMES and _user_has_own(name):
        raise UsageError(f"--env: qarcade has a module named {name!r} too; please rename yours")
    if name in sys.modules:
        return sys.modules[name]
    here = _home()
    # The current folder may be somebody's run. It joins the path only if it holds this module.
    if not source_files(name, [here]):
        return _import(name)
    shadowed = [top for top in _OUR_NAMES if _user_has_own(top)]
    ours = {key: sys.modules.pop(key) for key in list(sys.modules) if key.split(".")[0] in shadowed}
    sys.path.insert(0, here)
    try:
        return _import(name)
    finally:
        sys.path.append(sys.path.pop(sys.path.index(here)))
        for key in [key for key in sys.modules if key.split(".")[0] in shadowed]:
            SHADOWING[key] = sys.modules.pop(key)
        sys.modules.update(ours)


def source_files(name: str, path: list[str]) -> list[Path]:
    """What importing `name` from `path` would run: its packages' files, then its own.

    Empty if it is not there. Unlike `importlib.util.find_spec`, this imports no package.
    """
    files, spec = [], None
    for part in name.split("."):
        if not part.isidentifier() or not (spec := PathFinder.find_spec(part, path)):
            return []
        if spec.origin:
            files.append(Path(spec.origin))
            path = list(spec.submodule_search_locations or ())
        else:  # A folder with no __init__.py.
            path = [os.path.join(folder, part) for folder in path]
    return files if spec and spec.origin else []


def _import(name: str) -> ModuleType:
    try:
        # Data that it draws as it loads is then the same in every run, and in every worker.
        with GlobalGenerators(np.random.SeedSequence(0)):
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import the module {name!r}: {explain(error)}") from error


def _home() -> str:
    """The current folder or, on a cluster's node, the copy of its modules."""
    return os.environ.get(MODULES_VARIABLE) or os.getcwd()


def _user_has_own(name: str) -> bool:
    project = Path(__file__).resolve().parents[2]
    here = Path(_home()).resolve()
    return here != project and ((here / f"{name}.py").is_file() or (here / name).is_dir())
