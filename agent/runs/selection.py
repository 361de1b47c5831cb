"""Reads a saved run's settings, and compares a command's learning flags with them."""

import dataclasses
import os
from typing import Any

from agent.datasets.folder import normalized
from agent.envs import ids
from agent.envs.base import EnvSettings
from agent.envs.factory import env_spec
from agent.runs import rules, trust, users_parts
from agent.runs.command import Command
from agent.runs.presets import for_algorithm
from agent.user_code import parts
from settings import LEARNING_NAMES, PARTS, Settings, UsageError, pick
from utils.run_folder import migration
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_record import RunRecord
from utils.utility import Utility


def learning_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if name in LEARNING_NAMES}


def differing(saved: Settings, flags: dict[str, Any]) -> list[str]:
    """The flags that ask for something else than the run has. Auto fits any value."""
    asked = {name: value for name, value in learning_flags(flags).items() if value is not None}
    if asked.get("preset", saved.preset) != saved.preset:
        asked["preset"] = for_algorithm(asked["preset"], saved.preset.rpartition("_")[2])
    return [name for name, value in asked.items() if not _same(name, value, getattr(saved, name))]


def same_flags(saved: Any, flags: dict[str, Any]) -> bool:
    if not isinstance(saved, dict) or saved.keys() != flags.keys():
        return False
    return all(_same(name, flags[name], saved[name]) for name in flags)


def ruling_out(saved: Settings, flags: dict[str, Any]) -> list[str]:
    """Outside training, flags only select among runs, and a bare game name fits any spelling."""
    names = differing(saved, flags)
    return [name for name in names if name != "env" or not ids.selects(flags[name], saved.env)]


def _same(name: str, one: Any, other: Any) -> bool:
    if name == "init_from" and one and other:
        one, other = (os.path.realpath(user_path(str(path))) for path in (one, other))
    if name == "dataset" and one and other:
        one, other = (normalized(str(dataset)) for dataset in (one, other))
    if name in PARTS and all(isinstance(x, str) and parts.is_users(x) for x in (one, other)):
        (one, asked), (other, has) = parts.split(name, one), parts.split(name, other)
        return bool(one == other and all(has.get(key) == x for key, x in asked.items()))
    return bool(one == other)


def selects(command: Command, name: str, saved: Settings) -> bool:
    """Whether the command means the run in the folder called `name`."""
    return command.options.run_name in ("", name) and not ruling_out(saved, command.flags)


def open_run(folder: RunFolder, flags: dict[str, Any]) -> RunRecord:
    """The record of a run whose env and parts are about to be made."""
    record = read_record(folder)
    trust.check_named_code(record, flags, folder)
    s, onednn = record.settings, flags.get("onednn")
    if users_parts.load(vars(s), bool(s.onednn if onednn is None else onednn)):
        rules.check(s)

    def space() -> Any:
        observer = None if ids.rom_of(s.env) else env_spec(pick(EnvSettings, s)).observer
        return observer and observer.space

    settled = migration.settle_with_env(record.pending, s, space)
    record = dataclasses.replace(record, settings=settled, pending=[])
    if record.made_with and not ruling_out(record.settings, flags):
        then, now = record.made_with, env_spec(pick(EnvSettings, record.settings)).made_with
        names = [name for name in then | now if then.get(name) != migration.NOT_RECORDED]
        if changed := [name for name in names if then.get(name) != now.get(name)]:
            name = changed[0]
            raise UsageError(
                f"{folder.root} was trained on another {record.settings.env}: its {name} was "
                f"{then.get(name, 'not given')} and is now {now.get(name, 'not given')}; make it "
                "as it was, or give a new --run_name"
            )
    return record


def read_record(folder: RunFolder) -> RunRecord:
    """With its settings checked as far as they can be without importing anything."""
    record = Utility(folder).read_record()
    try:
        rules.check_names(vars(record.settings))
        if not users_parts.among(vars(record.settings)):
            rules.check(record.settings)
    except UsageError as error:
        raise UsageError(f"{folder.settings_file}: {error}") from None
    return record
