"""A run folder is data. This is the one place that decides what it may have us import.

A module that the command line names is the user's own choice. One that only the run names is
imported if its source, which is read without running it, shows it to be an environment or wrapper
module, and if it belongs to no run folder and not to the standard library. An argument that looks
like a path or a module must be on the command line.
"""

import ast
import contextlib
import functools
import importlib.util
import itertools
import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from agent.envs import ids
from agent.envs.making import parse_kwargs, parse_wrappers
from agent.envs.user_module import source_files
from settings import Settings, UsageError

_MAX_FILES_READ = 300  # Of one package.
_MAX_SHIMS = 3
_KEY_OF_CODE = re.compile(
    r"(^|_)(module|entry_?point|import|file(name)?|folder|path|dir|func|code|command)s?($|_)", re.I
)


def check_named_code(saved: Settings, flags: Mapping[str, Any], run_dir: Path) -> None:
    def refuse(flag: str, what: str) -> UsageError:
        return UsageError(
            f"{run_dir} asks to {what}; a run folder may not run code. If that is yours, add "
            f"--{flag}={shlex.quote(getattr(saved, flag))}"
        )

    module = ids.split(saved.env)[0]
    named = module is None or module == ids.split(flags.get("env", ""))[0]
    if not named and (fault := _fault(module or "", run_dir, _registers_an_env)):
        raise refuse("env", f"import {module!r}, which {fault}")
    if flags.get("env_kwargs") != saved.env_kwargs and _names_code(parse_kwargs(saved.env_kwargs)):
        raise refuse("env_kwargs", "pass its env a path or a module's name")
    for call in parse_wrappers(saved.wrappers) if flags.get("wrappers") != saved.wrappers else ():
        if fault := _fault(call.module, run_dir, functools.partial(_has_class, call.name)):
            raise refuse("wrappers", f"import {call.module!r}, which {fault}")
        if _names_code(call.kwargs):
            raise refuse("wrappers", f"pass {call.name} a path or a module's name")


def _names_code(value: Any) -> bool:
    """Whether an argument could make an env import, load or write something."""
    if isinstance(value, dict):
        named = any(_KEY_OF_CODE.search(key) for key in value if isinstance(value[key], str))
        return named or _names_code(list(value.values()))
    if isinstance(value, list):
        return any(map(_names_code, value))
    return isinstance(value, str) and bool(re.search(r"[/\\:(]|[A-Za-z_]\w*\.[A-Za-z]", value))


def _fault(
    module: str, run_dir: Path, suits: Callable[[list[ast.AST]], bool], depth: int = 0
) -> str | None:
    if module.partition(".")[0] in sys.stdlib_module_names or module.endswith(".__main__"):
        return "is not an environment module"
    if module in sys.modules and not depth:  # Importing it again runs nothing.
        return None
    files = source_files(module, [os.getcwd()]) or source_files(module, _search_path(module))
    if not files:
        return "is neither in this folder nor on the Python path"
    for folder in {parent for file in files for parent in file.resolve().parents}:
        is_run = (folder / "settings.json").exists() and (folder / "graphVars").exists()
        if is_run or folder == run_dir.resolve():
            return "lies inside a run folder"
    own = files[-1].parent.rglob("*.py") if files[-1].stem == "__init__" else []
    sources = [files[-1], *itertools.islice(own, _MAX_FILES_READ), *files[:-1]]
    # A module of nothing but imports stands for the modules that it imports.
    for name in _only_imports(_syntax(files[-1])) if depth < _MAX_SHIMS else ():
        if not _fault(name, run_dir, suits, depth + 1):
            return None
    if any(suits(nodes) for nodes in map(_syntax, sources) if _uses_gymnasium(nodes)):
        return None
    return "registers no Gymnasium environment and defines no such wrapper"


def _search_path(module: str) -> list[str]:
    """An editable install is found by a hook. Finding a top-level name runs none of its code."""
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(module.partition(".")[0])
        if spec and spec.has_location and spec.origin:
            return [
                str(Path(spec.origin).parents[bool(spec.submodule_search_locations)]),
                *sys.path,
            ]
    return sys.path


def _syntax(path: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(path.read_bytes())))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []


def _only_imports(nodes: list[ast.AST]) -> list[str]:
    if any(isinstance(node, ast.Call) for node in nodes):
        return []
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return [name for name in names if name]


def _uses_gymnasium(nodes: list[ast.AST]) -> bool:
    imports = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imports += [node.name for node in nodes if isinstance(node, ast.alias)]
    return any(name.partition(".")[0] == "gymnasium" for name in imports)


def _registers_an_env(nodes: list[ast.AST]) -> bool:
    calls = [ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)]
    aliases = [
        node.asname for node in nodes if isinstance(node, ast.alias) and node.name == "register"
    ]
    return any(name.rpartition(".")[2] in ("register", "register_envs", *aliases) for name in calls)


def _has_class(name: str, nodes: list[ast.AST]) -> bool:
    return any(isinstance(node, ast.ClassDef) and node.name == name for node in nodes)
