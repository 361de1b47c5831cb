"""--mode=report: every run under --data_dir on one page."""

from pathlib import Path
from typing import Any

from agent.envs import ids
from agent.modes.selection import ruling_out
from settings import Options, UsageError
from utils import console
from utils.layout import user_path
from utils.report.page import write_report
from utils.report.runs import Run, read_runs


def run(options: Options, given: dict[str, Any]) -> int:
    home = user_path(options.run_dir or options.data_dir)
    runs, notes = read_runs(home)
    if options.in_dir and not options.run_dir:
        own = {run.name for run in runs}
        earlier_runs, earlier_notes = read_runs(user_path(options.in_dir))
        runs += [run for run in earlier_runs if run.name not in own]
        notes += [note for note in earlier_notes if note[0] not in own]
    unwanted = {
        run.name
        for run in runs
        if options.run_name not in ("", run.name.rpartition("/")[2])
        or ruling_out(run.settings, given)
    }
    runs = [run for run in runs if run.name not in unwanted]
    notes = [(name, note) for name, note in notes if name not in unwanted]
    for name, note in notes:
        console.warn(f"{name}: {note}")
    if not runs:
        raise UsageError(f"there is no readable run in {home}" + " with those flags" * bool(given))
    publish(options, home, runs, notes)
    return 0


def publish(options: Options, home: Path, runs: list[Run], notes: list[tuple[str, str]]) -> None:
    page = user_path(options.out) if options.out else home / "report"
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "index.html"
    write_report(page, runs, notes, ids.rom_of)
    console.say(f"Wrote a report on {console.count(len(runs), 'run')}: {page}")
