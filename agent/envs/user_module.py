"""Imports the module of a user's `module:Id`."""

import importlib
import importlib.machinery
import os
import sys
from pathlib import Path

from settings import UsageError

_OUR_NAMES = ("agent", "utils", "settings", "main")


def import_user_module(name: str) -> None:
    """Imports as a script in the current folder would, so the module sees its own `utils`."""
    if name in _OUR_NAMES and _user_has_own(name):
        raise UsageError(f"--env: qarcade has a module named {name!r} too; please rename yours")
    if name in sys.modules:
        return
    shadowed = [top for top in _OUR_NAMES if _user_has_own(top)]
    ours = {key: sys.modules.pop(key) for key in list(sys.modules) if key.split(".")[0] in shadowed}
    sys.path.insert(0, os.getcwd())
    try:
        importlib.import_module(name)
    except Exception as error:
        raise UsageError(f"--env: cannot import the module {name!r}: {error!r}") from error
    finally:
        sys.path.append(sys.path.pop(sys.path.index(os.getcwd())))
        for key in [key for key in sys.modules if key.split(".")[0] in shadowed]:
            del sys.modules[key]
        sys.modules.update(ours)


def check_named_by_run(env: str, run_dir: Path) -> None:
    """A run folder may name one of the user's modules, but not bring or pick code to run."""
    module, colon, _ = env.partition(":")
    if not colon:
        return
    parts = module.split(".")
    found = importlib.machinery.PathFinder.find_spec(parts[0], [os.getcwd(), *sys.path])
    roots = [*(found.submodule_search_locations or [found.origin or ""])] if found else []
    inside = any(
        Path(root, *parts[1:]).resolve().is_relative_to(run_dir.resolve()) for root in roots
    )
    if inside or parts[0] in sys.stdlib_module_names or "__main__" in parts:
        raise UsageError(
            f"{run_dir} asks to import {module!r}, which is not an environment module of yours; "
            "a run folder may not run code"
        )


def _user_has_own(name: str) -> bool:
    project = Path(__file__).resolve().parents[2]
    here = Path.cwd().resolve()
    return here != project and ((here / f"{name}.py").is_file() or (here / name).is_dir())
