"""Runs a grid or a search to its end on Ray, sums it up, and writes its report."""

import importlib.util
from collections.abc import Callable, Container, Sequence

from agent.runs.command import Command
from agent.runs.reporting import report_on
from agent.sweep import cluster
from agent.sweep.dry_run import list_needs
from agent.sweep.grid import Trial, make_trials
from agent.sweep.schedule import TrialProgress, run_trials
from settings import Options, UsageError
from utils.cli import console
from utils.cli.trial_table import TrialTable, print_trials
from utils.run_folder.layout import user_path
from utils.system import machine
from utils.system.stop_request import StopRequest


def run_grid(command: Command) -> int:
    options = command.options
    trials = [TrialProgress(trial) for trial in make_trials(command)]
    shown = dict.fromkeys(text for t in trials for text in t.trial.plan.warnings)
    for warning in shown:
        console.warn(warning)
    if options.dry_run:
        list_needs(trials)
        return 0

    left = [t.trial for t in trials if t.state != "done"]
    console.say(
        f"{console.count(len(trials), 'trial')}, {len(trials) - len(left)} of them already done"
    )
    signal = _run_on_ray(trials, left, options) if left else None
    status = _sum_up(trials, signal, shown)
    if not signal:
        _write_report(options, trials)
    return status


def run_search(command: Command) -> int:
    options = command.options
    if options.sweep:
        raise UsageError("--search and --sweep do not mix; --search=NAME=A,B also takes a list")
    if not importlib.util.find_spec("optuna"):
        raise UsageError("--search needs: pip install optuna")
    from agent.sweep.search import Search

    search = Search(command)
    if options.dry_run:
        list_needs([TrialProgress(search.defaults)])
        console.say(
            f"The search would run {options.trials + 2 * options.fresh_seeds} trials like this one."
        )
        return 0
    with search.opened():
        console.say(f"Search:   {search.folder}")
        search.advance(cpus=1)
        signal = _run_on_ray(search.trials, [search.defaults], options, search.advance)
        status = _sum_up(search.trials, signal)
        if signal or any(t.state == "waiting" for t in search.trials):
            return status
        search.conclude()
    confirming = [t for trials in search.confirming.values() for t in trials]
    _write_report(options, confirming)
    return int(any(t.state == "failed" for t in confirming))  # A searched setting may well diverge.


def _run_on_ray(
    trials: Sequence[TrialProgress],
    to_fit: Sequence[Trial],
    options: Options,
    advance: Callable[[int], None] | None = None,
) -> int | None:
    """Returns the signal that stopped it, if one did. `advance` may add to `trials`."""
    with cluster.connect(options) as nodes:
        nodes.check_fit(to_fit)
        with (
            # Only now, since starting Ray replaces the signal handlers.
            StopRequest(options.max_minutes, machine.seconds_since_launch()) as stop,
            TrialTable(to_fit[0].plan.record.settings.log_console) as table,
        ):
            for _ in run_trials(trials, nodes, options.retries, stop):
                if advance:
                    advance(nodes.cpus())
                table.update([t.row() for t in trials])
    return stop.signal


def _sum_up(trials: Sequence[TrialProgress], signal: int | None, shown: Container[str] = ()) -> int:
    """Returns the exit status. The warnings in `shown` are not repeated."""
    print_trials([t.row() for t in trials])
    labels: dict[str, list[str]] = {}
    for t in trials:
        for text in dict.fromkeys(text for text in t.warnings if text not in shown):
            labels.setdefault(text, []).append(t.trial.label)
    for text, (first, *others) in labels.items():
        also = f" and {console.count(len(others), 'other trial')}" if others else ""
        console.warn(f"{first}{also}: {text}")
    failed = [t for t in trials if t.state == "failed"]
    for t in failed:
        console.fail(f"{t.trial.label} failed on attempt {t.failures}: {t.error}")
    if any(t.state == "waiting" for t in trials):
        console.say("Paused: the same command continues the sweep.")
    return 128 + signal if signal else int(bool(failed))


def _write_report(options: Options, trials: Sequence[TrialProgress]) -> None:
    started = [t.trial.plan.folder for t in trials if t.trial.plan.folder.settings_file.exists()]
    report_on(dict.fromkeys(started), user_path(options.data_dir), options.out)
