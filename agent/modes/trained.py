"""Finds the trained run that a command means, and reads its settings and weights."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent import games
from agent.envs.user_module import check_named_by_run
from agent.modes.selection import ruling_out
from settings import SPECS, Evaluation, Options, Settings, UsageError, show
from utils import layout
from utils.layout import RunFolder, user_path
from utils.play_checkpoints import PlayCheckpoints
from utils.run_record import RunRecord
from utils.run_search import latest_run
from utils.values import parse_number


@dataclass(frozen=True)
class TrainedRun:
    source: RunFolder
    output: RunFolder  # Differs from `source` for a run under --in_dir.
    settings: Settings
    step: int
    weights: dict[str, bytes]


def find(options: Options, given: dict[str, Any]) -> TrainedRun:
    """Learning flags only select among runs; --eval_* flags change how the run is played."""
    which = options.checkpoint.strip().lower()
    if which not in ("latest", "best"):
        try:
            which = str(parse_number("checkpoint", which, whole=True))
        except UsageError:
            raise UsageError(f"--checkpoint={which!r} is not latest, best or a step") from None
    source, output = _folders(options, given)
    saved = RunRecord.read(source).settings
    if names := ruling_out(saved, given):
        others = ", ".join(f"--{name}={show(getattr(saved, name))}" for name in names)
        raise UsageError(f"{source.root} has {others}, not what was asked for")
    if "env" not in given:
        check_named_by_run(saved.env, source.root)
    changes = {name: value for name, value in given.items() if SPECS[name].group is Evaluation}
    if given.get("onednn") is not None:
        changes["onednn"] = given["onednn"]
    # Acting on a few states gains nothing from threads, and must not starve a live trainer.
    settings = dataclasses.replace(saved, **changes, threads=given.get("threads") or 1)
    games.as_evaluated(settings)
    return TrainedRun(source, output, settings, *PlayCheckpoints(source.play_dir).load(which))


def _folders(options: Options, given: dict[str, Any]) -> tuple[RunFolder, RunFolder]:
    roots = layout.data_roots(options)
    if options.pretrained and options.run_dir:
        raise UsageError("--pretrained and --run_dir each name a run; give one")
    if options.pretrained or _is_shipped(options.run_dir):
        return RunFolder(layout.PRETRAINED), RunFolder.under(options, Path("pretrained"))
    if options.run_dir:
        source = RunFolder.from_run_dir(options)
        relative = layout.path_within(source.root, roots[0])
        if options.in_dir and relative and not source.settings_file.exists():
            source = RunFolder(roots[1] / relative)
        if not options.in_dir:
            return source, source
    else:

        def matches(root: Path, settings: Settings) -> bool:
            return options.run_name in ("", root.name) and not ruling_out(settings, given)

        source = latest_run(roots, matches)
    relatives = (layout.path_within(source.root, root) for root in reversed(roots))
    relative = next((path for path in relatives if path is not None), None)
    return source, source if relative is None else RunFolder.under(options, relative)


def _is_shipped(run_dir: str) -> bool:
    return bool(run_dir) and user_path(run_dir).resolve() == layout.PRETRAINED
