"""Packs our code and the user's for a Ray cluster, whose nodes then cannot differ from here."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from agent.user_code import modules
from agent.user_code.faults import is_library
from utils.system.parcel import Files, Parcel

_ROOT = Path(__file__).resolve().parents[2]


def pack() -> Parcel:
    """The user's part is each module that is imported by now but not installed, with the rest of
    its package. So call it once the env and the plug-ins have been loaded."""
    ours = [_ROOT / f"{name}.py" for name in ("main", "qarcade", "settings")]
    ours += [*_ROOT.glob("agent/**/*.py"), *_ROOT.glob("utils/**/*.py")]
    ours += _ROOT.glob("utils/**/*.json")
    found: dict[Path, set[Path]] = {}
    for name, module in [*sys.modules.items(), *modules.SHADOWING.items()]:
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or not file.endswith(".py") or not os.path.isfile(file):
            continue
        path = Path(os.path.abspath(file))
        parts = (path.parent if path.stem == "__init__" else path.with_suffix("")).parts
        names = tuple(name.split("."))
        if parts[-len(names) :] == names and not (
            is_library(file) or is_library(str(path.resolve()))
        ):
            found.setdefault(Path(*parts[: -len(names)]), set()).add(path)
    # Packages may be installed in more places than Python's own, as with `pip install --user`.
    found = {
        folder: paths for folder, paths in found.items() if not any(folder.glob("*.dist-info"))
    }
    for folder, paths in found.items():
        for package in {folder / path.relative_to(folder).parts[0] for path in paths}:
            paths.update(package.rglob("*.py") if (package / "__init__.py").is_file() else ())
    users = {str(folder): _read(folder, paths) for folder, paths in found.items()}
    return Parcel(_read(_ROOT, ours), users, os.getcwd())


def _read(folder: Path, paths: Iterable[Path]) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(paths)}
