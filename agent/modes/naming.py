"""Runs' default names, and the folder that a training command means when it names none."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agent.modes.new_settings import new_settings
from agent.modes.selection import differing, learning_flags, same_flags
from settings import LEARNING_NAMES, Options, Settings, UsageError, resolve, show
from utils import files, layout
from utils.layout import RunFolder
from utils.run_record import RunRecord

# These have a place of their own in the path, so the run's name does not list them.
IN_VARIANT_PATH = ("env", "double", "dueling", "per", "algorithm", "head", "noisy", "munchausen")
_IN_PATH = (*IN_VARIANT_PATH, "preset", "seed")
_MAX_LISTED_LENGTH = 70


def default_folder(options: Options, given: dict[str, Any]) -> RunFolder:
    settings, spec = new_settings(given)
    variant = layout.variant_path(settings)
    if options.run_name:
        return RunFolder.under(options, variant / options.run_name)
    homes = [root / variant for root in layout.data_roots(options)]
    name = default_run_name(settings, given, not spec.is_image)
    # A name leaves out the flags that equal the preset, so a retuned preset can shift it.
    _, holder = next(_records(home / name for home in homes), (None, None))
    if clashes := differing(holder.settings, given) if holder else []:
        name = default_run_name(settings, given, not spec.is_image, also=clashes)
    if clashes or not any(RunFolder(home / name).settings_file.exists() for home in homes):
        name = _name_given_earlier(homes, given) or name
    return RunFolder.under(options, variant / name)


def named_by(name: str, given: dict[str, Any]) -> dict[str, Any]:
    """What a run with a default name keeps, so that its command always finds it."""
    return {"flags": learning_flags(given), "name": name}


def default_run_name(
    settings: Settings, given: Mapping[str, Any], vectors: bool, also: Collection[str] = ()
) -> str:
    """<preset>[-<setting>=<value>...]-seed<N>, with `also` and what makes a difference."""
    names = sorted(name for name in given if name in LEARNING_NAMES and name not in _IN_PATH)
    listed = list_in_name({n: given[n] for n in names if n in also or _matters(n, given, vectors)})
    return f"{settings.preset}{listed}-seed{settings.seed}"


def list_in_name(values: Mapping[str, Any]) -> str:
    """-<setting>=<value>..., with a hash where that is too long or not safe in a path."""
    listed = "".join(f"-{name}={show(value)}" for name, value in values.items())
    safe = re.sub(r"[^a-z0-9_.=+-]", "_", listed)
    if safe != listed or len(safe) > _MAX_LISTED_LENGTH:
        digest = hashlib.sha256(os.fsencode(listed)).hexdigest()[:8]
        safe = f"{safe[: _MAX_LISTED_LENGTH - 9]}-{digest}"
    return safe


def check_run_name(name: str) -> None:
    if name in (".", "..") or re.search(r"[/\\\x00-\x1f]", name) or len(os.fsencode(name)) > 200:
        raise UsageError(
            f"--run_name={name[:60]!r} must be one folder name of at most 200 bytes; "
            "--run_dir takes a path"
        )


def _matters(name: str, given: Mapping[str, Any], vectors: bool) -> bool:
    try:
        without = resolve({key: value for key, value in given.items() if key != name}, vectors)
    except UsageError:
        return True
    return without != resolve(given, vectors)


def _name_given_earlier(homes: list[Path], given: dict[str, Any]) -> str | None:
    """By the same flags under an older preset, or with another spelling of a path."""
    flags = learning_flags(given)
    for name, run in _records(home / name for home in homes for name in files.names_in(home)):
        earlier = run.named_by if isinstance(run.named_by, dict) else {}
        if earlier.get("name") == name and same_flags(earlier.get("flags"), flags):
            return name
    return None


def _records(folders: Iterable[Path]) -> Iterator[tuple[str, RunRecord]]:
    for folder in folders:
        with contextlib.suppress(UsageError):
            yield folder.name, RunRecord.read(RunFolder(folder))
