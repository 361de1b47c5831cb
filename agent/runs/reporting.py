"""Chooses the runs for a report."""

from collections.abc import Iterable
from pathlib import Path

from agent.runs.command import Command
from agent.runs.recipes import explain
from agent.runs.selection import selects
from settings import UsageError
from utils.cli import console
from utils.report.page import write_report
from utils.report.runs import Note, Run, read_runs
from utils.run_folder.layout import RunFolder, user_path


def report_on_selected(command: Command) -> Path:
    options = command.options
    home = user_path(options.run_dir or options.data_dir)
    runs, notes = read_runs(home, explain)
    if options.in_dir and not options.run_dir:
        own = {run.name for run in runs}
        earlier_runs, earlier_notes = read_runs(user_path(options.in_dir), explain)
        runs += [run for run in earlier_runs if run.name not in own]
        notes += [note for note in earlier_notes if note.run not in own]
    unwanted = {r.name for r in runs if not selects(command, r.name.rpartition("/")[2], r.settings)}
    runs = [run for run in runs if run.name not in unwanted]
    notes = [note for note in notes if note.run not in unwanted]
    for note in notes:
        if note.kind != "remark":
            console.warn(f"{note.run}: {note.text}")
    if not runs:
        with_flags = " with those flags" * bool(command.flags)
        raise UsageError(f"there is no readable run in {home}{with_flags}")
    return _publish(home, runs, notes, options.out)


def report_on(folders: Iterable[RunFolder], home: Path, out: str) -> None:
    runs, notes = read_runs(home, explain, folders)
    if runs:
        _publish(home, runs, notes, out)


def _publish(home: Path, runs: list[Run], notes: list[Note], out: str) -> Path:
    page = user_path(out) if out else home / "report"
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "index.html"
    write_report(page, runs, notes)
    console.say(f"Wrote a report on {console.count(len(runs), 'run')}: {page}")
    return page
