"""--restart: moves a run out of its command's way."""

import uuid
from typing import Any

from agent.datasets import loading
from agent.envs.base import EnvSettings
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.runs.plan import locate, plan_training
from agent.runs.recipes import explain
from agent.runs.selection import open_run
from agent.training.footprint import check_memory
from settings import LEARNING_NAMES, UsageError, pick
from utils.cli import console
from utils.run_folder.layout import RunFolder, user_path
from utils.tracking.callback import check_installed
from utils.utility import Utility


def set_aside(command: Command) -> Command:
    """Returns the command that begins the run again. One that would be refused moves nothing."""
    options = command.options
    if options.in_dir:
        raise UsageError(
            "--restart begins a run afresh and --in_dir continues an earlier one; give only one "
            "of them"
        )
    if options.run_dir:  # Once the run has moved, `.` or a link would lead elsewhere.
        command = command.with_options(run_dir=str(user_path(options.run_dir).resolve()))
    command, folder, _ = locate(command)
    if not folder.settings_file.exists() and not folder.train_dir.exists():
        return command
    if not folder.records.exists() and not folder.train_dir.parent.exists():
        Utility(folder).read_record()  # Refuses another program's settings.json.
    if Utility(folder).was_imported():
        raise UsageError("--restart would lose the imported weights; import into a new --run_dir")
    if options.run_dir:
        command = command.with_flags(**_own_flags(folder, command.flags) | command.flags)

    trial = plan_training(command.with_options(run_dir=str(folder.root / uuid.uuid4().hex)))
    settings = trial.record.settings
    check_installed(settings.track)
    check_memory(settings, trial.spec)
    if trial.dataset:
        loading.load(trial.dataset, pick(EnvSettings, settings), trial.spec, store=None)
    if settings.init_from and user_path(settings.init_from).resolve() == folder.root.resolve():
        raise UsageError("--restart would move the run that --init_from names; give a --run_name")
    console.say(f"Set aside: {Utility(folder).set_aside()}")
    return command


def _own_flags(folder: RunFolder, given: dict[str, Any]) -> dict[str, Any]:
    """The fewest flags that make this run. None for a command that names an env of its own."""
    if "env" in given:
        return {}
    record = open_run(folder, given)
    saved, recipe = record.settings, explain(record)
    names = "env", "preset", "algorithm", "seed", "steps"
    flags = {name: getattr(saved, name) for name in (*names, *recipe.departures)}
    others = {
        name: getattr(saved, name)
        for name, value in vars(new_settings(flags)[0]).items()
        if value != getattr(saved, name) and (name in recipe.in_use or name not in LEARNING_NAMES)
    }
    # What follows from a flag that is given anew must follow again.
    superseded = {"algorithm"} if "preset" in given else set()
    superseded |= {"layers"} if "network" in given else set()
    return {name: x for name, x in (flags | others).items() if name not in superseded}
