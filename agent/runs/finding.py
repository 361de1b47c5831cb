"""Finds the trained run that a command means, and reads its settings and weights."""

import dataclasses
import functools

from agent.evaluation.protocol import TASK, check_protocol
from agent.evaluation.saved_agent import SavedAgent
from agent.runs import naming, rules, shipped, users_parts
from agent.runs.command import Command
from agent.runs.selection import open_run, read_record, ruling_out, selects
from settings import SPECS, Evaluation, Settings, UsageError, show
from utils.cli import console
from utils.cli.values import parse_number
from utils.run_folder import layout
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_search import latest_run
from utils.utility import Utility

_OTHER_RULES = (
    "in this mode, --sticky and --frame_skip only choose among runs; to play a run under other "
    "rules, give --eval_env, such as ALE/Pong-v5 (sticky actions) or PongNoFrameskip-v4 (no "
    "sticky actions)"
)


def find_agent(command: Command) -> SavedAgent:
    """Learning flags only select among runs; --eval_* flags change how the run is played."""
    options, flags = command.options, command.flags
    which = options.checkpoint.strip().lower()
    if which not in ("latest", "best"):
        try:
            which = str(parse_number("checkpoint", which, whole=True))
        except UsageError:
            raise UsageError(f"--checkpoint={which!r} is not latest, best or a step") from None
    try:
        source, output = _folders(command)
        # An export's graph must hold none of oneDNN's ops.
        record = open_run(source, flags | ({"onednn": False} if options.mode == "export" else {}))
        saved = record.settings
        if names := ruling_out(saved, flags):
            others = ", ".join(f"--{name}={show(getattr(saved, name))}" for name in names)
            raise UsageError(f"{source.root} has {others}, not what was asked for")
    except UsageError as error:
        if not flags.keys() & {"sticky", "frame_skip"}:
            raise
        raise UsageError(f"{error}; {_OTHER_RULES}") from None
    if edited := users_parts.edited(record):
        console.warn(f"the code of {', '.join(edited)} has changed since this run was trained")
    changes = {name: value for name, value in flags.items() if SPECS[name].group is Evaluation}
    changes |= {"env_workers": flags["env_workers"]} if "env_workers" in flags else {}
    if flags.get("onednn") is not None:
        changes["onednn"] = flags["onednn"]
    # Acting on a few states gains nothing from threads, and must not starve a live trainer.
    changes |= dict(threads=flags.get("threads") or 1, episodes=flags.get("episodes"))
    settings = dataclasses.replace(saved, **changes)
    rules.check(settings)
    check_protocol(settings)
    if options.mode == "evaluate" and "eval_episodes" in flags and "episodes" not in flags:
        console.warn("--eval_episodes is for evaluations during training; here, give --episodes")
    utility, task = Utility(source), _other_task(settings, saved)
    return SavedAgent(utility, Utility(output), settings, *utility.load_play_weights(which), task)


def _other_task(settings: Settings, saved: Settings) -> str:
    """A name for what the flags have it scored on, if that is not what the run is scored on."""
    names = [f"eval_{name}" for name in TASK]
    asked = {n: getattr(settings, n) for n in names if getattr(settings, n) != getattr(saved, n)}
    return naming.list_in_name(asked)


def _folders(command: Command) -> tuple[RunFolder, RunFolder]:
    """Where the run is read, and where this command's output goes."""
    options = command.options
    roots = layout.data_roots(options)
    if options.pretrained and options.run_dir:
        raise UsageError("--pretrained and --run_dir each name a run; give one")
    if options.pretrained or options.run_dir:
        env = command.flags.get("env")
        root = shipped.agent_for(env) if options.pretrained else user_path(options.run_dir)
        if output := shipped.output_of(root):
            return RunFolder(root), RunFolder.under(options, output)
    if options.run_dir:
        source = RunFolder.from_run_dir(options)
        relative = layout.path_within(source.root, roots[0])
        if options.in_dir and relative and not source.settings_file.exists():
            source = RunFolder(roots[1] / relative)
        if not options.in_dir:
            return source, source
    else:
        source = latest_run(roots, functools.partial(selects, command), _check_playable)
    relatives = (layout.path_within(source.root, root) for root in reversed(roots))
    relative = next((path for path in relatives if path is not None), None)
    return source, source if relative is None else RunFolder.under(options, relative)


def _check_playable(folder: RunFolder) -> None:
    read_record(folder)
    Utility(folder).load_play_weights("latest")
