"""--mode=list: every run under --data_dir, one to a line, the latest last."""

import functools

from agent.runs.command import Command
from agent.runs.recipes import explain
from agent.runs.selection import selects
from settings import UsageError
from utils.cli import console
from utils.report import listing
from utils.run_folder import layout


def run(command: Command) -> int:
    options = command.options
    out = layout.user_path(options.out) if options.out else None
    if out and out.suffix.lower() not in (".csv", ".json"):
        raise UsageError(f"--out={out} must end in .csv or .json")
    roots = [layout.user_path(options.run_dir)] if options.run_dir else layout.data_roots(options)
    found: dict[str, listing.Row] = {}
    for root in reversed(roots):  # This job's copy of a run hides an earlier job's.
        under = listing.rows_under(root, explain, functools.partial(selects, command))
        found |= {row["run"]: row for row in under}
    rows = sorted(found.values(), key=lambda row: row["updated"])
    if out:
        listing.write(out, rows)
        console.say(f"Wrote {console.count(len(rows), 'run')} to {out}")
    elif rows:
        console.say(listing.as_text(rows))
    else:
        console.say(f"There is no run in {roots[0]}{' with those flags' * bool(command.flags)}.")
    return 0
