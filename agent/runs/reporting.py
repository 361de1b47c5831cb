"""Chooses the runs for a report, and tells it what their settings mean."""

from collections.abc import Iterable
from pathlib import Path

from agent.envs import ids
from agent.runs import rules
from agent.runs.command import Command
from agent.runs.presets import Traits, apply_preset
from agent.runs.selection import selects
from settings import LEARNING_NAMES, Settings, UsageError, Variant, field_names
from utils.cli import console
from utils.report.page import write_report
from utils.report.runs import Recipe, Run, read_runs
from utils.run_folder.layout import RunFolder, user_path

Notes = list[tuple[str, str]]


def report_on_selected(command: Command) -> Path:
    options = command.options
    home = user_path(options.run_dir or options.data_dir)
    runs, notes = read_runs(home, explain)
    if options.in_dir and not options.run_dir:
        own = {run.name for run in runs}
        earlier_runs, earlier_notes = read_runs(user_path(options.in_dir), explain)
        runs += [run for run in earlier_runs if run.name not in own]
        notes += [note for note in earlier_notes if note[0] not in own]
    unwanted = {r.name for r in runs if not selects(command, r.name.rpartition("/")[2], r.settings)}
    runs = [run for run in runs if run.name not in unwanted]
    notes = [(name, note) for name, note in notes if name not in unwanted]
    for name, note in notes:
        console.warn(f"{name}: {note}")
    if not runs:
        with_flags = " with those flags" * bool(command.flags)
        raise UsageError(f"there is no readable run in {home}{with_flags}")
    return _publish(home, runs, notes, options.out)


def report_on(folders: Iterable[RunFolder], home: Path, out: str) -> None:
    runs, notes = read_runs(home, explain, folders)
    if runs:
        _publish(home, runs, notes, out)


def explain(settings: Settings) -> Recipe:
    rules.check(settings)
    left_out = {"env", "seed", *rules.unused_by_variant(settings)}
    in_use = {name: getattr(settings, name) for name in LEARNING_NAMES if name not in left_out}
    variant = {name: getattr(settings, name) for name in field_names(Variant) if name != "n_step"}
    preset = apply_preset({"preset": settings.preset}, Traits())
    # What follows from the variant, such as PQN's layer norm, goes without saying.
    implied = apply_preset({"preset": settings.preset} | variant, Traits())
    departures = {
        name: value
        for name, value in in_use.items()
        if value != getattr(preset if name in variant else implied, name)
    }
    return Recipe(in_use, departures, ids.rom_of(settings.env))


def _publish(home: Path, runs: list[Run], notes: Notes, out: str) -> Path:
    page = user_path(out) if out else home / "report"
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "index.html"
    write_report(page, runs, notes)
    console.say(f"Wrote a report on {console.count(len(runs), 'run')}: {page}")
    return page
