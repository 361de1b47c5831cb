"""Brings an earlier job's run into this job's folders."""

import os
import shutil
from pathlib import Path

from utils.run_folder.layout import RunFolder
from utils.system import files


def copy_run(source: RunFolder, target: RunFolder) -> None:
    """settings.json goes last: until then the copy is no run, and the next try copies again."""
    # This job may already have played or evaluated the run.
    own = target.evaluation_file, target.play_log_file, target.records / "play.jsonl"
    skipped = {source.root / path.relative_to(target.root) for path in own if path.exists()}
    skipped |= {source.settings_file, source.lock_file, source.lease_file}
    # Only the user's own run can have links that lead out of it. A link back into it would loop.
    for folder, subfolders, names in os.walk(source.root, onerror=_raise, followlinks=True):
        here = Path(folder).resolve()
        subfolders[:] = [
            x for x in subfolders if not here.is_relative_to(Path(folder, x).resolve())
        ]
        for path in (Path(folder, name) for name in names):
            if path in skipped or path.suffix == files.PARTIAL:
                continue
            if path.is_relative_to(source.summaries):
                _copy(path, target.summaries / path.relative_to(source.summaries))
            else:
                _copy(path, target.root / path.relative_to(source.root))
    files.write_atomically(target.settings_file, source.settings_file.read_bytes())


def _copy(source: Path, target: Path) -> None:
    """Content only, so that a read-only input gives a writable copy."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as original, target.open("wb") as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _raise(error: OSError) -> None:
    raise error
