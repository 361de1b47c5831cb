"""--mode=sweep: trains and evaluates every combination of some settings, then reports on them."""

from collections.abc import Sequence

from agent.runs.command import Command
from agent.runs.reporting import report_on
from agent.sweep import cluster
from agent.sweep.dry_run import list_needs
from agent.sweep.grid import make_trials
from agent.sweep.schedule import TrialProgress, run_trials
from settings import Options
from utils.cli import console
from utils.cli.trial_table import TrialTable, print_trials
from utils.run_folder.layout import user_path
from utils.system import machine
from utils.system.stop_request import StopRequest


def run(command: Command) -> int:
    options = command.options
    trials = [TrialProgress(trial) for trial in make_trials(command)]
    for warning in dict.fromkeys(text for t in trials for text in t.trial.plan.warnings):
        console.warn(warning)
    if options.dry_run:
        list_needs(trials)
        return 0

    done = sum(t.state == "done" for t in trials)
    console.say(f"{console.count(len(trials), 'trial')}, {done} of them already done")
    signal = _run_on_ray(trials, options) if done < len(trials) else None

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


def _run_on_ray(trials: Sequence[TrialProgress], options: Options) -> int | None:
    """Returns the signal that stopped it, if one did."""
    with cluster.connect(options) as nodes:
        nodes.check_fit([t.trial for t in trials if t.state != "done"])
        with (
            # Only now, since starting Ray replaces the signal handlers.
            StopRequest(options.max_minutes, machine.seconds_since_launch()) as stop,
            TrialTable(trials[0].trial.plan.record.settings.log_console) as table,
        ):
            for _ in run_trials(trials, nodes, options.retries, stop):
                table.update([t.row() for t in trials])
    return stop.signal


def _write_report(options: Options, trials: Sequence[TrialProgress]) -> None:
    started = [t.trial.plan.folder for t in trials if t.trial.plan.folder.settings_file.exists()]
    report_on(started, user_path(options.data_dir), options.out)
