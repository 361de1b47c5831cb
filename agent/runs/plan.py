"""Decides which run a training command means, and checks it. Writes nothing."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from agent.datasets import its_env
from agent.datasets.folder import Dataset
from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.evaluation.protocol import TASK, check_protocol
from agent.runs import naming, rules, shipped, users_parts
from agent.runs.command import Command
from agent.runs.new_settings import Resolved, resolve
from agent.runs.selection import differing, open_run
from agent.training import warm_start
from agent.training.footprint import check_memory
from settings import (
    LEARNING_NAMES,
    NO_ENV,
    SPECS,
    Options,
    Settings,
    UsageError,
    pick,
    show,
)
from utils.run_folder import layout
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_record import RunRecord, library_versions
from utils.utility import Utility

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
    sources: dict[str, str]  # Where each setting's value came from.
    copy_from: RunFolder | None = None
    dataset: Dataset | None = None


def locate(command: Command) -> tuple[Command, RunFolder, Resolved | None]:
    """The command with its env's own spelling, the folder that it trains in and, if naming that
    has taken them, the settings of a new run there."""
    options = command.options
    naming.check_run_name(options.run_name)
    if options.pretrained:
        agent = shipped.agent_for(command.flags.get("env"))
        raise UsageError(
            "--pretrained is for play; to train from that agent's weights, give "
            f"--init_from={agent}"
        )
    if "env" in command.flags:
        command = command.with_flags(env=ids.parse(command.flags["env"]).canonical)
    if options.run_dir:
        return command, RunFolder.from_run_dir(options), None
    new = resolve(command.flags)
    command = command.with_flags(
        **{n: getattr(new.settings, n) for n in users_parts.among(command.flags)}
    )
    return command, naming.default_folder(command, new), new


def plan_training(command: Command) -> Plan:
    command, folder, new = locate(command)
    options, flags = command.options, command.flags
    source = None
    if not folder.settings_file.exists():
        source = _earlier_job(options, folder) if options.in_dir else None
        if not source:
            return _new_run(options, flags, folder, new)
    return _resumed_run(options, flags, folder, source)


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


def _new_run(
    options: Options, flags: dict[str, Any], folder: RunFolder, new: Resolved | None
) -> Plan:
    own_files = folder.train_dir, folder.play_dir, folder.log_file, folder.records
    if any(path.exists() for path in own_files):
        raise UsageError(
            f"{folder.root} holds a run's files but no settings.json; put that back, or remove "
            "the folder to start afresh"
        )
    new = new or resolve(flags)
    settings, spec = new.settings, new.spec
    check_protocol(settings)
    if settings.init_from:
        warm_start.read_source(settings)  # Refuses a bad one before any folder is made.
    elif settings.init_pattern:
        raise UsageError("--init_pattern needs --init_from")
    unused = {
        "variant": rules.unused_by_variant(settings),
        "env": rules.unused_by_env(bool(ids.rom_of(settings.env)), spec.layout.kind),
    }
    warnings = [
        f"this {what} makes no use of {', '.join(idle)}"
        for what, names in unused.items()
        if (idle := [f"--{name}" for name in names if name in flags])
    ]
    if settings.dataset and flags.get("offline") is False:
        warnings.append(
            "this is a new run; to continue an offline run online, give that run's --run_dir"
        )
    ranges = [f"--{name}" for name in ("v_min", "v_max", "bin_limit") if name in new.changed]
    ranges = [flag for flag in ranges if flag[2:] not in unused["variant"]]
    if settings.scale_rewards and ranges:
        warnings.append(
            f"{', '.join(ranges)} will be measured in units of the scaled reward; "
            "--noscale_rewards keeps the env's own units"
        )
    named_by, dataset = naming.named_by(folder.root.name, flags), _open_dataset(settings, spec)
    record = RunRecord(
        settings, None if options.run_name or options.run_dir else named_by, spec.made_with,
        new.changed, users_parts.describe(settings), dataset.digest() if dataset else "",
    )  # fmt: skip
    return Plan(folder, record, spec, True, warnings, new.sources, dataset=dataset)


def _resumed_run(
    options: Options, flags: dict[str, Any], folder: RunFolder, source: RunFolder | None
) -> Plan:
    record = open_run(source or folder, flags)
    record = _with_allowed_changes(record, flags, Utility(source or folder))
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

    if not options.accept_edits and (edited := users_parts.edited(record)):
        raise UsageError(
            f"the code of {', '.join(edited)} has changed since {(source or folder).root} was "
            "trained; add --restart or a new --run_name to begin again with it, or --accept_edits "
            "to continue with it"
        )

    changes = {name: value for name, value in flags.items() if name not in LEARNING_NAMES}
    changes = {n: x for n, x in changes.items() if x is not None or not SPECS[n].formula}
    if "steps" in flags and "episodes" not in flags:
        changes["episodes"] = None  # A new budget replaces the old one.
    warnings = []
    for name in _FROZEN_AUTOS:
        if changes.get(name, getattr(saved, name)) != getattr(saved, name):
            warnings.append(_last_bits(f"--{name}", getattr(saved, name), changes[name]))
    for name, version in library_versions().items():
        if name != "python" and record.versions.get(name) != version:
            warnings.append(_last_bits(name, record.versions.get(name, "unknown"), version))

    settings = dataclasses.replace(saved, **changes)
    if _outlasts_its_schedule(settings, record) and flags.get("lr_steps") is None:
        settings = dataclasses.replace(settings, lr_steps=settings.steps)
        warnings.append(
            f"the learning rate's schedule was to end at step {saved.lr_steps:,}, and is replanned "
            f"to end at {settings.steps:,}"
        )
    rules.check(settings)
    check_protocol(settings)
    parts = users_parts.describe(settings)
    record = dataclasses.replace(
        record, settings=settings, parts=parts, versions=library_versions()
    )
    sources = dict.fromkeys(vars(saved), "the run") | dict.fromkeys(changes, "flag")
    spec = env_spec(pick(EnvSettings, settings))
    dataset = _open_dataset(settings, spec)
    if dataset and dataset.digest() != record.dataset_digest:
        raise UsageError(
            f"the episodes of {dataset.name} are not those that {(source or folder).root} has "
            "learned from; add --restart or a new --run_name to begin again with them"
        )
    return Plan(folder, record, spec, False, warnings, sources, source, dataset)


def _with_allowed_changes(record: RunRecord, flags: dict[str, Any], utility: Utility) -> RunRecord:
    """A run's dataset may move, as its digest tells which it is. An offline run may go online,
    and one that had no env is then given one."""
    s = record.settings
    if s.dataset and flags.get("dataset"):
        s = dataclasses.replace(s, dataset=flags["dataset"])
    if s.offline and flags.get("offline") is False:
        steps = max(utility.play_steps(), default=0)
        s = dataclasses.replace(s, offline=False, pretrain_steps=steps)
        if s.env == NO_ENV and flags.get("env", NO_ENV) != NO_ENV:
            making = {name: flags[name] for name in TASK if name in flags}
            check_protocol(dataclasses.replace(s, **{f"eval_{n}": x for n, x in making.items()}))
            s = dataclasses.replace(s, spaces="", **making)
            record = dataclasses.replace(record, made_with=env_spec(pick(EnvSettings, s)).made_with)
        changed = [name for name in record.changed if name not in ("offline", "env")]
        record = dataclasses.replace(record, changed=[*changed, "pretrain_steps"])
    return dataclasses.replace(record, settings=s)


def _open_dataset(settings: Settings, spec: EnvSpec) -> Dataset | None:
    """Refuses one that does not fit the env or the memory, without reading its episodes."""
    if not settings.dataset:
        return None
    dataset = Dataset.open(settings.dataset)
    its_env.check_fit(dataset, pick(EnvSettings, settings), spec)
    check_memory(settings, spec, dataset)
    return dataset


def _outlasts_its_schedule(settings: Settings, record: RunRecord) -> bool:
    """Whether a larger budget would train on at the schedule's last rate, unasked."""
    has_an_end = settings.lr_schedule in ("linear", "exponential")
    is_chosen = "lr_steps" in record.changed and settings.lr_final_share > 0
    goes_past = settings.steps > max(settings.lr_steps, record.settings.steps)
    return has_an_end and goes_past and not is_chosen


def _last_bits(what: str, old: object, new: object) -> str:
    return (
        f"{what} was {show(old)} and is now {show(new)}, which may change the result's last bits "
        "through rounding"
    )
