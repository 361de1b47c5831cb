"""The folder that a training command means when it names none."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agent.modes.new_settings import new_settings
from agent.modes.selection import differing, learning_flags
from settings import Options, UsageError
from utils import files, layout
from utils.layout import RunFolder
from utils.run_record import RunRecord


def default_folder(options: Options, given: dict[str, Any]) -> RunFolder:
    settings, spec = new_settings(given)
    variant = layout.variant_path(settings)
    if options.run_name:
        return RunFolder.under(options, variant / options.run_name)
    homes = [root / variant for root in layout.data_roots(options)]
    name = layout.default_run_name(settings, given, not spec.is_image)
    # A name leaves out the flags that equal the preset, so a retuned preset can shift it.
    _, holder = next(_records(home / name for home in homes), (None, None))
    if clashes := differing(holder.settings, given) if holder else []:
        name = layout.default_run_name(settings, given, not spec.is_image, also=clashes)
    if clashes or not any(RunFolder(home / name).settings_file.exists() for home in homes):
        name = _name_under_older_preset(homes, given) or name
    return RunFolder.under(options, variant / name)


def named_by(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """What a run with a default name keeps, so that its command always finds it."""
    return {"flags": learning_flags(given), "name": name}


def _name_under_older_preset(homes: list[Path], given: dict[str, Any]) -> str | None:
    records = _records(home / name for home in homes for name in files.names_in(home))
    return next((name for name, run in records if run.named_by == named_by(name, given)), None)


def _records(folders: Iterable[Path]) -> Iterator[tuple[str, RunRecord]]:
    for folder in folders:
        with contextlib.suppress(UsageError):
            yield folder.name, RunRecord.read(RunFolder(folder))
