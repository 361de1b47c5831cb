"""Decides which run a training command means, and checks it. Writes nothing."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.evaluation.protocol import Protocol
from agent.runs import naming, rules, shipped
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.runs.selection import differing, open_run
from agent.training import warm_start
from settings import (
    LEARNING_NAMES,
    Options,
    UsageError,
    pick,
    show,
)
from utils.run_folder import layout
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_record import RunRecord, library_versions

# These default to a value that is worked out when a run is created.
_FROZEN_AUTOS = ("threads", "onednn")


class NoEarlierRun(UsageError):
    """--in_dir lacks the run."""


@dataclass(frozen=True)
class Plan:
    folder: RunFolder
    record: RunRecord
    spec: EnvSpec
    is_new: bool
    warnings: list[str]
    copy_from: RunFolder | None = None


def locate(command: Command) -> tuple[Command, RunFolder]:
    """The command with its env's own spelling, and the folder that it trains in."""
    options = command.options
    naming.check_run_name(options.run_name)
    if options.pretrained:
        agent = shipped.agent_for(command.flags.get("env"))
        raise UsageError(f"--pretrained is for play; to train on, give --init_from={agent}")
    if "env" in command.flags:
        command = command.with_flags(env=ids.parse(command.flags["env"]).canonical)
    folder = RunFolder.from_run_dir(options) if options.run_dir else naming.default_folder(command)
    return command, folder


def plan_training(command: Command) -> Plan:
    command, folder = locate(command)
    options, flags = command.options, command.flags
    source = None
    if not folder.settings_file.exists():
        source = _earlier_job(options, folder) if options.in_dir else None
        if not source:
            return _new_run(options, flags, folder)
    return _resumed_run(flags, folder, source)


def _earlier_job(options: Options, folder: RunFolder) -> RunFolder:
    relative = layout.path_within(folder.root, user_path(options.data_dir))
    if relative is None:
        raise UsageError("with --in_dir, --run_dir must lie inside --data_dir")
    source = RunFolder(user_path(options.in_dir) / relative)
    if not source.settings_file.exists():
        raise NoEarlierRun(
            f"--in_dir holds no run at {source.root}; give the earlier job's flags, or leave "
            "--in_dir out to start a new run"
        )
    return source


def _new_run(options: Options, flags: dict[str, Any], folder: RunFolder) -> Plan:
    own_files = folder.train_dir, folder.play_dir, folder.log_file, folder.records
    if any(path.exists() for path in own_files):
        raise UsageError(
            f"{folder.root} holds a run's files but no settings.json; put that back, or remove "
            "the folder to start afresh"
        )
    settings, spec = new_settings(flags)
    Protocol.of(settings)  # Refuses an --eval_env of another game.
    if settings.init_from:
        warm_start.read_source(settings)  # Refuses a bad one before any folder is made.
    elif settings.init_pattern:
        raise UsageError("--init_pattern needs --init_from")
    unused = {
        "variant": rules.unused_by_variant(settings),
        "env": rules.unused_by_env(atari=bool(ids.rom_of(settings.env)), images=spec.is_image),
    }
    warnings = [
        f"this {what} makes no use of {', '.join(idle)}"
        for what, names in unused.items()
        if (idle := [f"--{name}" for name in names if name in flags])
    ]
    named_by = naming.named_by(folder.root.name, flags)
    record = RunRecord(
        settings, None if options.run_name or options.run_dir else named_by, spec.made_with
    )
    return Plan(folder, record, spec, is_new=True, warnings=warnings)


def _resumed_run(flags: dict[str, Any], folder: RunFolder, source: RunFolder | None) -> Plan:
    record = open_run(source or folder, flags)
    saved = record.settings
    differences = [
        f"--{name}={show(flags[name])} (the run has {show(getattr(saved, name))})"
        for name in differing(saved, flags)
    ]
    if differences:
        raise UsageError(
            f"{(source or folder).root} was started with other settings: {', '.join(differences)}; "
            "drop these flags to continue it, or give a new --run_name or --run_dir"
        )

    changes = {name: value for name, value in flags.items() if name not in LEARNING_NAMES}
    if "steps" in flags and "episodes" not in flags:
        changes["episodes"] = None  # A new budget replaces the old one.
    warnings = []
    for name in _FROZEN_AUTOS:
        if changes.get(name) is None:
            changes.pop(name, None)
        elif changes[name] != getattr(saved, name):
            warnings.append(_last_bits(f"--{name}", getattr(saved, name), changes[name]))
    for name, version in library_versions().items():
        if name != "python" and record.versions.get(name) != version:
            warnings.append(_last_bits(name, record.versions.get(name, "unknown"), version))

    settings = dataclasses.replace(saved, **changes)
    rules.check(settings)
    Protocol.of(settings)  # Refuses an --eval_env of another game.
    record = dataclasses.replace(record, settings=settings, versions=library_versions())
    return Plan(
        folder,
        record,
        env_spec(pick(EnvSettings, settings)),
        is_new=False,
        warnings=warnings,
        copy_from=source,
    )


def _last_bits(what: str, old: object, new: object) -> str:
    return f"{what} was {show(old)} and is now {show(new)}, which may change the result's last bits"
