"""Runs' default names, and the folder that a training command means when it names none."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agent.algorithms import ALGORITHMS
from agent.networks.heads import HEADS
from agent.runs.command import Command
from agent.runs.new_settings import Resolved
from agent.runs.selection import differing, learning_flags, read_record, same_flags
from agent.user_code.parts import is_users
from settings import Settings, UsageError, show
from utils.run_folder import layout
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord
from utils.system import files

_MAX_LISTED_LENGTH = 70


def default_folder(command: Command, new: Resolved) -> RunFolder:
    """`new` is the run that the command would make."""
    options, flags, variant = command.options, command.flags, variant_path(new.settings)
    if options.run_name:
        return RunFolder.under(options, variant / options.run_name)
    homes, name = [root / variant for root in layout.data_roots(options)], default_run_name(new)
    # A name lists only the flags that differ from the preset. Once a preset has been retuned, an
    # old command can get a new name, and a new command can get the name of an old run.
    _, holder = next(_records(home / name for home in homes), (None, None))
    if clashes := differing(holder.settings, flags) if holder else []:
        name = default_run_name(new, also=clashes)
    made_by_another = holder and not _was_named(holder, name, flags)
    if made_by_another or not any(RunFolder(home / name).settings_file.exists() for home in homes):
        name = _name_given_earlier(homes, flags) or name
    return RunFolder.under(options, variant / name)


def variant_path(s: Settings) -> Path:
    """<env>/<variant>, such as ALE_Pong-v5/withRandomReplayDoDlDQN."""
    kind = ALGORITHMS[s.algorithm]
    memory = ("PrioritizedReplay" if s.per else "RandomReplay") if kind.replays else "Rollout"
    extras = "Noisy" * s.noisy + "Munchausen" * s.munchausen
    streams = ["", "Double", "Duel", "DoDl"][s.double + 2 * s.dueling]
    head = s.head.upper() * in_variant_path("head", s.head)
    method = head if head and kind is ALGORITHMS["dqn"] else head + kind.__name__
    return Path(re.sub(r"[/:\\]", "_", s.env), f"with{memory}{extras}{streams}{method}")


def in_variant_path(name: str, value: Any) -> bool:
    """Whether that path shows this setting's value, so that a run's name need not."""
    if name in ("head", "algorithm") and (value is None or is_users(value)):
        return False
    if name == "head":
        return HEADS[value].distributional
    return name in ("env", "double", "dueling", "per", "algorithm", "noisy", "munchausen")


def named_by(name: str, flags: dict[str, Any]) -> dict[str, Any]:
    """What a run with a default name keeps, so that its command always finds it."""
    return {"flags": learning_flags(flags), "name": name}


def default_run_name(new: Resolved, also: Collection[str] = ()) -> str:
    """<preset>[-<setting>=<value>...]-seed<N>, with `also` and what the flags have changed."""
    s = new.settings
    values = {name: getattr(s, name) for name in sorted({*new.changed, *also} - {"seed", "preset"})}
    listed = list_in_name({n: x for n, x in values.items() if not in_variant_path(n, x)})
    return f"{s.preset}{listed}-seed{s.seed}"


def list_in_name(values: Mapping[str, Any]) -> str:
    """-<setting>=<value>..., with a hash where that is too long or not safe in a path."""
    listed = "".join(f"-{name}={show(value)}" for name, value in values.items())
    safe = re.sub(r"[^a-z0-9_.=+-]+", "_", listed.lower())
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


def _name_given_earlier(homes: list[Path], flags: dict[str, Any]) -> str | None:
    """By the same flags under an older preset, or with another spelling of a path."""
    runs = _records(home / name for home in homes for name in files.names_in(home))
    return next((name for name, run in runs if _was_named(run, name, flags)), None)


def _was_named(run: RunRecord, name: str, flags: dict[str, Any]) -> bool:
    given = run.named_by if isinstance(run.named_by, dict) else {}
    return given.get("name") == name and same_flags(given.get("flags"), learning_flags(flags))


def _records(folders: Iterable[Path]) -> Iterator[tuple[str, RunRecord]]:
    for folder in folders:
        with contextlib.suppress(UsageError):
            yield folder.name, read_record(RunFolder(folder))
