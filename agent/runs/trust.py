"""A run folder is data. This is the one place that decides what it may have us import.

A module that the command line names is the user's own choice. One that only the run names is
imported if its source, which is read without running it, shows it to be an environment module,
and if it belongs to no run folder and not to the standard library.
"""

import ast
import itertools
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent.envs import ids
from agent.envs.user_module import source_files
from settings import Settings, UsageError

_MAX_FILES_READ = 300  # Of one package.


def check_named_code(saved: Settings, flags: Mapping[str, Any], run_dir: Path) -> None:
    module = ids.split(saved.env)[0]
    if module is None or module == ids.split(flags.get("env", ""))[0]:
        return
    if fault := _fault(module, run_dir):
        raise UsageError(
            f"{run_dir} asks to import {module!r}, which {fault}; a run folder may not run code. "
            f"If that module is yours, add --env={saved.env}"
        )


def _fault(module: str, run_dir: Path) -> str | None:
    if module.partition(".")[0] in sys.stdlib_module_names or "__main__" in module:
        return "is not an environment module"
    if module in sys.modules:  # Importing it again runs nothing.
        return None
    files = source_files(module, [os.getcwd()]) or source_files(module, sys.path)
    if not files:
        return "is neither in this folder nor on the Python path"
    for folder in {parent for file in files for parent in file.resolve().parents}:
        is_run = (folder / "settings.json").exists() and (folder / "graphVars").exists()
        if is_run or folder == run_dir.resolve():
            return "lies inside a run folder"
    own = files[-1].parent.rglob("*.py") if files[-1].stem == "__init__" else []
    sources = [files[-1], *itertools.islice(own, _MAX_FILES_READ), *files[:-1]]
    return None if any(map(_registers_an_env, sources)) else "registers no Gymnasium environment"


def _registers_an_env(path: Path) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return False
    imports = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imports += [node.name for node in nodes if isinstance(node, ast.alias)]
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    return any(name.partition(".")[0] == "gymnasium" for name in imports) and any(
        name.rpartition(".")[2] == "register" for name in calls
    )
