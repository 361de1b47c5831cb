"""--mode=sweep: trains and evaluates every combination of some settings, then reports on them."""

from collections.abc import Sequence
from typing import Any

from agent.modes import report
from agent.modes.study import cluster
from agent.modes.study.grid import make_trials
from agent.modes.study.schedule import TrialProgress, run_trials
from settings import Options, Settings
from utils import console, machine
from utils.layout import user_path
from utils.report.runs import read_runs
from utils.stop_request import StopRequest
from utils.trial_table import TrialTable, print_table, print_trials


def run(options: Options, given: dict[str, Any]) -> int:
    trials = [TrialProgress(trial) for trial in make_trials(options, given)]
    for warning in dict.fromkeys(text for t in trials for text in t.trial.plan.warnings):
        console.warn(warning)
    if options.dry_run:
        _list_needs(trials)
        return 0

    done = sum(t.state == "done" for t in trials)
    console.say(f"{console.count(len(trials), 'trial')}, {done} of them already done")
    signal = _run_on_ray(trials, options, given) if done < len(trials) else None

    print_trials([t.row() for t in trials])
    failed = [t for t in trials if t.state == "failed"]
    for t in failed:
        console.fail(f"{t.trial.label} failed on attempt {t.failures}: {t.error}")
    if any(t.state == "waiting" for t in trials):
        console.say("Paused: the same command continues the sweep.")
    if signal:
        return 128 + signal
    _write_report(options, trials)
    return 1 if failed else 0


def _run_on_ray(
    trials: Sequence[TrialProgress], options: Options, given: dict[str, Any]
) -> int | None:
    """Returns the signal that stopped it, if one did."""
    with cluster.connect(options) as nodes:
        nodes.check_fit([t.trial for t in trials if t.state != "done"])
        with (
            # Only now, since starting Ray replaces the signal handlers.
            StopRequest(options.max_minutes, machine.seconds_since_launch()) as stop,
            TrialTable(given.get("log_console", Settings.log_console)) as table,
        ):
            for _ in run_trials(trials, nodes, options.retries, stop):
                table.update([t.row() for t in trials])
    return stop.signal


def _list_needs(trials: Sequence[TrialProgress]) -> None:
    rows = [
        [
            t.trial.label,
            t.state,
            str(t.trial.cpus),
            f"{t.trial.memory_bytes / 1e9:,.2f}",
            f"{t.trial.disk_bytes / 1e9:,.2f}",
            str(t.trial.plan.folder.root),
        ]
        for t in trials
    ]
    print_table(["Trial", "State", "CPUs", "Memory GB", "Disk GB", "Folder"], rows)
    memory = max(t.trial.memory_bytes for t in trials) / 1e9
    disk = sum(t.trial.disk_bytes for t in trials) / 1e9
    console.say(
        f"{console.count(len(trials), 'trial')}: up to {memory:,.2f} GB of memory each, and up to "
        f"{disk:,.2f} GB of disk in all. Nothing was started."
    )


def _write_report(options: Options, trials: Sequence[TrialProgress]) -> None:
    started = [t.trial.plan.folder for t in trials if t.trial.plan.folder.settings_file.exists()]
    home = user_path(options.data_dir)
    runs, notes = read_runs(home, started)
    if runs:
        report.publish(options, home, runs, notes)
