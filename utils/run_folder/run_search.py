"""Finds runs on disk."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from settings import Settings, UsageError
from utils.cli import console
from utils.run_folder.layout import SET_ASIDE, RunFolder
from utils.run_folder.run_record import RunRecord, read_status
from utils.system import files

_MAX_DEPTH, _MAX_LISTED = 5, 6


def run_folders(root: Path, depth: int = _MAX_DEPTH) -> Iterator[RunFolder]:
    """Folders that hold a run or the remains of one."""
    # os.path's tests answer False where pathlib's raise, as in a folder that we may not enter.
    if os.path.lexists(root / "settings.json") or os.path.isdir(root / "graphVars"):
        yield RunFolder(root)
    elif depth and os.access(root, os.R_OK | os.X_OK):
        for name in files.names_in(root):
            if not name.startswith(".") and os.path.isdir(root / name):
                yield from run_folders(root / name, depth - 1)
    elif depth and os.path.isdir(root):
        console.warn(f"skipped {root}: it may not be read")


def current_runs(root: Path) -> Iterator[RunFolder]:
    """Without those that --restart has set aside, unless `root` is one."""
    for folder in run_folders(root):
        if folder.root == root or not re.search(rf"\{SET_ASIDE}\d+$", folder.root.name):
            yield folder


def name_within(root: Path, folder: RunFolder) -> str:
    return folder.root.relative_to(root).as_posix() if folder.root != root else root.name


def latest_run(
    roots: list[Path], matches: Callable[[str, Settings], bool], check: Callable[[RunFolder], None]
) -> RunFolder:
    """The matching run that was active last, passing over any for which `check` raises.

    Of a run's copies, the one in the first root wins."""
    runs: dict[str, tuple[RunFolder, RunRecord]] = {}
    for root in roots:
        hidden = set(runs)
        for folder in current_runs(root):
            try:
                record = RunRecord.read(folder)
            except (UsageError, OSError) as error:
                console.warn(f"skipped a run: {error}")
                continue
            if (relative := str(folder.root.relative_to(root))) not in hidden:
                runs[relative] = folder, record
    matching = [run for run in runs.values() if matches(run[0].root.name, run[1].settings)]
    matching.sort(key=lambda run: read_status(run[0]).get("time", run[1].created))
    while matching:
        folder, _ = matching.pop()
        try:
            if matching:  # The last one's fault is the command's error, which its caller raises.
                check(folder)
            return folder
        except (UsageError, OSError) as error:
            console.warn(f"skipped {folder.root}: {error}")

    places = " or ".join(map(str, roots))
    if not runs:
        raise UsageError(f"there is no run in {places}; train one with --mode=train")
    listed = [str(folder.root) for folder, _ in runs.values()]
    if len(listed) > _MAX_LISTED:
        listed[_MAX_LISTED:] = [f"and {len(listed) - _MAX_LISTED} more"]
    raise UsageError(f"no run in {places} matches those flags; the runs are: {', '.join(listed)}")
