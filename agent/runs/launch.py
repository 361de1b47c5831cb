"""Starts the run that a command means, or continues it."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.envs import remote
from agent.envs.watchdog import Watchdog
from agent.runs import overview
from agent.runs.command import Command
from agent.runs.plan import Plan, plan_training
from agent.runs.recipes import explain
from agent.runs.restart import set_aside
from agent.training.callbacks import Callbacks
from agent.training.footprint import check_memory
from agent.training.hooks.evaluator import Evaluator
from agent.training.invocation import Sources, train_until_stopped
from agent.training.stopping import why_finished
from settings import RunError, UsageError
from utils.cli import console
from utils.run_folder import ownership
from utils.run_folder.layout import RunFolder
from utils.system.stop_request import StopRequest
from utils.tracking.callback import TrackerCallback, check_installed
from utils.utility import Utility


@dataclass(frozen=True)
class Result:
    folder: RunFolder
    signal: int | None = None


def train(command: Command, spent: float = 0.0, callbacks: Sequence[object] = ()) -> Result:
    """`spent` seconds of start-up already count against --max_minutes."""
    if command.options.dry_run:
        return _dry_run(command)
    reset_replay, told = command.options.reset_replay, Callbacks(())
    with StopRequest(command.options.max_minutes, spent) as stop, Watchdog(stop):
        if command.options.restart:
            command = set_aside(command)
        plan = plan_training(command)
        check_installed(plan.record.settings.track)
        if plan.is_new:  # Before the lock, which makes the folder.
            check_memory(plan.record.settings, plan.spec)
        with remote.connect(command.options.ray_address) as cluster, Utility(plan.folder).lock():
            if plan.is_new and plan.folder.settings_file.exists():
                plan = plan_training(command)  # Another trainer made it meanwhile.
            utility = Utility(plan.folder, plan.record.run_id)
            if plan.copy_from and not plan.folder.settings_file.exists():
                console.say(f"Copying {plan.copy_from.root}")
                utility.copy_from(plan.copy_from)
            ownership.claim(plan.folder, plan.record.identity)
            for warning in plan.warnings:
                console.warn(warning)
            overview.say_start(plan)
            if not reset_replay and (reason := why_already_finished(plan)):
                console.say(reason)
            else:
                check_memory(plan.record.settings, plan.spec)
                told = _train_through_losses(command, plan, stop, callbacks, cluster)
    if told.error:
        raise told.error
    if command.options.restart and utility.read_status().get("state") == "paused":
        console.say("Leave out --restart when you continue this run.")
    overview.say_next_steps(plan)
    return Result(plan.folder, stop.signal)


def _train_through_losses(
    command: Command,
    plan: Plan,
    stop: StopRequest,
    callbacks: Sequence[object],
    cluster: remote.EnvCluster | None,
) -> Callbacks:
    """When a cluster loses the run's envs, it resumes on the nodes that are left."""
    options, track = command.options, plan.record.settings.track
    record = replace(plan.record, methods=explain(plan.record).methods)
    sources, failures, furthest = Sources(plan.spec, cluster, plan.dataset), 0, 0
    while True:
        utility = Utility(plan.folder, record.run_id)
        try:
            with TrackerCallback(track) as tracker:
                told = Callbacks([tracker, *callbacks] if track != "none" else callbacks)
                train_until_stopped(record, sources, utility, stop, options, told, command.line())
            return told
        except remote.EnvsLost as loss:
            saved = utility.read_status().get("saved_step", 0)
            failures, furthest = 1 if saved > furthest else failures + 1, max(saved, furthest)
            if stop or failures > options.retries:
                raise RunError(f"{loss}; the same command continues from step {saved:,}") from None
            console.warn(f"{loss}; going on from step {saved:,}")
        gc.collect()  # Frees the lost attempt's replay before the next one loads its own.


def _dry_run(command: Command) -> Result:
    if command.options.restart:
        raise UsageError(
            "--dry_run and --restart do not mix; to preview a fresh run, give --dry_run with a "
            "new --run_name"
        )
    plan = plan_training(command)
    for warning in plan.warnings:
        console.warn(warning)
    overview.say_everything(plan)
    return Result(plan.folder)


def why_already_finished(plan: Plan) -> str | None:
    """Answers without TensorFlow or the replay, if the last invocation ended cleanly."""
    utility = Utility(plan.folder)
    status = utility.read_status()
    if status.get("state") != "finished":
        return None
    try:
        step, _ = utility.load_play_weights(str(status["step"]))
    except UsageError:
        return None
    checkpoint = utility.train_checkpoints.load(quick=True)
    if not checkpoint or checkpoint.step != step:
        return None
    games, means = checkpoint.state["loop"]["games"], checkpoint.state[Evaluator.state_key]["means"]
    reason = why_finished(plan.record.settings, step, games, means)
    return reason and f"Already finished at step {step:,}: {reason}."
