"""--mode=report: every run under --data_dir on one page."""

from typing import Any

from agent.envs import ids
from agent.modes.selection import differences
from settings import Options, UsageError
from utils import console
from utils.layout import user_path
from utils.report.page import write_report
from utils.report.runs import read_runs


def run(options: Options, given: dict[str, Any]) -> int:
    home = user_path(options.run_dir or options.data_dir)
    root = user_path(options.in_dir) if options.in_dir and not options.run_dir else home
    runs, notes = read_runs(root)
    for name, note in notes:
        console.warn(f"{name}: {note}")
    runs = [
        run
        for run in runs
        if options.run_name in ("", run.name.rpartition("/")[2])
        and not differences(run.settings, given)
    ]
    if not runs:
        raise UsageError(f"there is no readable run in {root}" + " with those flags" * bool(given))
    page = user_path(options.out) if options.out else home / "report"
    if page.suffix.lower() not in (".html", ".htm"):
        page /= "index.html"
    write_report(page, runs, notes, ids.rom_of)
    console.say(f"Wrote a report on {len(runs)} runs: {page}")
    return 0
