"""--format=run: a copy of a run that holds only what playing needs."""

import contextlib
import dataclasses
import os
import shutil
from pathlib import Path
from typing import Any

from agent.evaluation.saved_agent import SavedAgent
from settings import UsageError
from utils.run_folder.layout import RunFolder
from utils.system import files
from utils.utility import Utility


def export_run(agent: SavedAgent, out: Path) -> int:
    """Returns its size in bytes."""
    copy = Utility(RunFolder(out))
    is_empty = not out.is_file() and not files.names_in(out)
    if out.resolve() == agent.source.folder.root.resolve() or not (
        is_empty or copy.read_status().get("exported")
    ):
        raise UsageError(f"--out={out} exists and is not an earlier export, so it was left alone")
    copy.write_status("finished", agent.step, exported=True)
    shutil.rmtree(copy.play_dir, ignore_errors=True)
    copy.folder.evaluation_file.unlink(missing_ok=True)

    record = agent.source.read_record()
    # Command lines and paths name the sender's folders.
    provenance = [{k: x for k, x in e.items() if k != "command"} for e in record.provenance]
    settings = dataclasses.replace(agent.settings, episodes=None, track="none")
    paths = {name: getattr(settings, name) for name in ("dataset", "init_from")}
    last_parts: dict[str, Any] = {
        name: Path(x).name for name, x in paths.items() if os.path.isabs(x)
    }
    settings = dataclasses.replace(settings, **last_parts)
    copy.write_record(
        dataclasses.replace(record, settings=settings, named_by=None, provenance=provenance)
    )
    copy.play_checkpoints.save(agent.step, agent.weights)
    with contextlib.suppress(OSError, UsageError):
        if (evaluation := agent.source.read_evaluation()).get("step") == agent.step:
            files.write_json(copy.folder.evaluation_file, evaluation)
    return sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
