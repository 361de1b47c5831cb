"""Decides which run a training command means, and checks it. Writes nothing."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent import footprint, games
from agent.envs import ids
from agent.envs.base import EnvSpec
from agent.envs.factory import env_spec
from agent.envs.user_module import check_named_by_run
from agent.modes import warm_start
from settings import LEARNING_NAMES, Options, Settings, UsageError, resolve, show, unused_settings
from utils import files, layout, machine
from utils.layout import RunFolder, user_path
from utils.run_record import RunRecord, library_versions

_MAX_AUTO_THREADS = 8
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


def plan_training(options: Options, given: dict[str, Any]) -> Plan:
    layout.check_run_name(options.run_name)
    if options.pretrained:
        raise UsageError(
            f"--pretrained is for play; to train on, give --init_from={layout.PRETRAINED}"
        )
    if "env" in given:
        given = given | {"env": ids.parse(given["env"]).canonical}
    folder = RunFolder.named_by(options) if options.run_dir else _default_folder(options, given)

    source = None
    if not folder.settings_file.exists():
        source = _earlier_job(options, folder) if options.in_dir else None
        if not source:
            return _new_run(options, given, folder)
    return _resumed_run(given, folder, source)


def new_settings(given: dict[str, Any]) -> tuple[Settings, EnvSpec]:
    """Settings with every auto value worked out, and the game that they make."""
    env_id = ids.parse(given.get("env", Settings.env))
    given = given | {"env": env_id.canonical}
    vectors = not env_spec(Settings(env=env_id.canonical)).is_image
    if env_id.ram:  # A whole Atari game, though its observations are vectors.
        given = {"max_frames": Settings.max_frames} | given
    settings = resolve(given, vectors)
    autos = {
        "frame_skip": env_id.frame_skip,
        "sticky": env_id.sticky,
        "grey": "ale" if env_id.rom else "none",
        # Threads cost more than they give on a network without convolutions.
        "threads": 1 if vectors else min(machine.cpu_count(), _MAX_AUTO_THREADS),
        "onednn": not vectors and machine.is_x86() and settings.batch_size > 1,
    }
    missing: dict[str, Any] = {k: v for k, v in autos.items() if getattr(settings, k) is None}
    settings = dataclasses.replace(settings, **missing)
    if vectors and settings.augment_shift:
        raise UsageError(f"--augment_shift needs images, and {settings.env} gives vectors")
    if not env_id.rom and (given.get("sticky") or given.get("frame_skip") not in (None, 1)):
        raise UsageError(f"--sticky and --frame_skip are for Atari games, not {settings.env}")
    return settings, env_spec(settings)


def check_memory(settings: Settings, spec: EnvSpec) -> None:
    needed, store = footprint.memory_bytes(settings, spec), footprint.store_bytes(settings, spec)
    available = machine.available_memory()
    if needed <= available:
        return
    if store < needed / 2:
        way_out = "lower --batch_size or use a smaller network"
    elif not settings.uses_replay:
        way_out = "lower --num_envs or --rollout_steps"
    else:
        compressible = spec.is_image and not settings.compress_replay
        way_out = "lower --replay_size" + " or add --compress_replay" * compressible
    raise UsageError(
        f"this run needs {needed / 1e9:,.1f} GB of memory ({store / 1e9:,.1f} GB of it "
        f"for the replay) and {available / 1e9:,.1f} GB is available; {way_out}"
    )


def _default_folder(options: Options, given: dict[str, Any]) -> RunFolder:
    settings, spec = new_settings(given)
    variant = layout.variant_path(settings)
    if options.run_name:
        return RunFolder.under(options, variant / options.run_name)
    roots = [user_path(root) / variant for root in (options.data_dir, options.in_dir) if root]
    name = layout.default_run_name(settings, given, not spec.is_image)
    # A name leaves out the flags that equal the preset, so a retuned preset can shift it.
    holder = next(_records(roots, name), None)
    if clashes := _differing(holder.settings, given) if holder else []:
        name = layout.default_run_name(settings, given, not spec.is_image, also=clashes)
    if clashes or not any(RunFolder(root / name).settings_file.exists() for root in roots):
        name = _name_under_older_preset(roots, given) or name
    return RunFolder.under(options, variant / name)


def _name_under_older_preset(roots: list[Path], given: dict[str, Any]) -> str | None:
    for name in (name for root in roots for name in files.names_in(root)):
        named_by = {"flags": _learning_flags(given), "name": name}
        if any(record.named_by == named_by for record in _records(roots, name)):
            return name
    return None


def _records(roots: list[Path], name: str) -> Iterator[RunRecord]:
    for root in roots:
        with contextlib.suppress(UsageError):
            yield RunRecord.read(RunFolder(root / name))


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


def _new_run(options: Options, given: dict[str, Any], folder: RunFolder) -> Plan:
    if any(path.exists() for path in (folder.train_dir, folder.play_dir, folder.log_file)):
        raise UsageError(
            f"{folder.root} holds a run's files but no settings.json; put that back, or remove "
            "the folder to start afresh"
        )
    settings, spec = new_settings(given)
    games.as_evaluated(settings)
    if settings.init_from:
        warm_start.read_source(settings)
    elif settings.init_pattern:
        raise UsageError("--init_pattern needs --init_from")
    idle = [f"--{name}" for name in unused_settings(settings) if name in given]
    warnings = [f"this variant makes no use of {', '.join(idle)}"] if idle else []
    named_by = {"flags": _learning_flags(given), "name": folder.root.name}
    record = RunRecord(settings, None if options.run_name or options.run_dir else named_by)
    return Plan(folder, record, spec, is_new=True, warnings=warnings)


def _resumed_run(given: dict[str, Any], folder: RunFolder, source: RunFolder | None) -> Plan:
    record = RunRecord.read(source or folder)
    saved = record.settings
    if "env" not in given:
        check_named_by_run(saved.env, (source or folder).root)
    differences = [
        f"--{name}={show(given[name])} (the run has {show(getattr(saved, name))})"
        for name in _differing(saved, given)
    ]
    if differences:
        raise UsageError(
            f"{(source or folder).root} was started with other settings: {', '.join(differences)}; "
            "drop these flags to continue it, or give a new --run_name or --run_dir"
        )

    changes = {name: value for name, value in given.items() if name not in LEARNING_NAMES}
    if "steps" in given and "episodes" not in given:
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
    games.as_evaluated(settings)
    record = dataclasses.replace(record, settings=settings, versions=library_versions())
    return Plan(
        folder, record, env_spec(settings), is_new=False, warnings=warnings, copy_from=source
    )


def _differing(saved: Settings, given: dict[str, Any]) -> list[str]:
    flags = _learning_flags(given)
    return [name for name in flags if flags[name] not in (None, getattr(saved, name))]


def _last_bits(what: str, old: object, new: object) -> str:
    return f"{what} was {show(old)} and is now {show(new)}, which may change the result's last bits"


def _learning_flags(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in LEARNING_NAMES}
