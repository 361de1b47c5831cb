"""--restart: moves a run out of its command's way."""

import dataclasses
from typing import Any

from agent.envs import ids
from agent.runs import naming
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.runs.selection import learning_flags, open_run
from agent.training.footprint import check_memory
from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import RunFolder
from utils.utility import Utility

_HORIZONS = ("lr_steps", "per_beta_steps")


def set_aside(command: Command) -> Command:
    """Returns the command that begins the run again. One that would be refused moves nothing."""
    options = command.options
    if options.in_dir:
        raise UsageError("--restart begins afresh and --in_dir continues; give one")
    naming.check_run_name(options.run_name)
    if "env" in command.flags:
        command = command.with_flags(env=ids.parse(command.flags["env"]).canonical)
    folder = RunFolder.from_run_dir(options) if options.run_dir else naming.default_folder(command)
    if not folder.settings_file.exists() and not folder.train_dir.exists():
        return command
    if options.run_dir and not learning_flags(command.flags).keys() - {"env"}:
        command = command.with_flags(**_own_flags(folder, command.flags))
    check_memory(*new_settings(command.flags))
    console.say(f"Set aside: {Utility(folder).set_aside()}")
    return command


def _own_flags(folder: RunFolder, flags: dict[str, Any]) -> dict[str, Any]:
    """The run's settings under `flags`. Schedules that followed its budget follow a new one."""
    saved = open_run(folder, flags).settings
    if flags.get("env", saved.env) != saved.env:
        return flags
    values = dataclasses.asdict(saved)
    horizons = [name for name in _HORIZONS if values[name] == saved.steps]
    return values | dict.fromkeys(horizons) | flags
