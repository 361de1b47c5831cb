"""Starts the run that a command means, or continues it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from agent.algorithms import batch_size_of, needs_of
from agent.envs import ids
from agent.runs.command import Command
from agent.runs.plan import Plan, plan_training
from agent.runs.presets import WITHOUT_STICKY_ACTIONS
from agent.runs.restart import set_aside
from agent.training.callbacks import Callbacks
from agent.training.footprint import check_memory
from agent.training.hooks.evaluator import Evaluator
from agent.training.stopping import why_finished
from agent.training.trainer import train_until_stopped
from settings import UsageError, Variant, field_names
from utils.cli import console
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
    reset_replay, told, line = command.options.reset_replay, Callbacks(()), command.line()
    with StopRequest(command.options.max_minutes, spent) as stop:
        if command.options.restart:
            command = set_aside(command)
        plan = plan_training(command)
        check_installed(track := plan.record.settings.track)
        if plan.is_new:  # Before the lock, which makes the folder.
            check_memory(plan.record.settings, plan.spec)
        with Utility(plan.folder).lock():
            if plan.is_new and plan.folder.settings_file.exists():
                plan = plan_training(command)  # Another trainer made it meanwhile.
            utility = Utility(plan.folder, plan.record.run_id)
            if plan.copy_from and not plan.folder.settings_file.exists():
                console.say(f"Copying {plan.copy_from.root}")
                utility.copy_from(plan.copy_from)
            for warning in plan.warnings:
                console.warn(warning)
            _describe(plan)
            if not reset_replay and (reason := why_already_finished(plan)):
                console.say(reason)
            else:
                check_memory(plan.record.settings, plan.spec)
                with TrackerCallback(track) as tracker:
                    told = Callbacks([tracker, *callbacks] if track != "none" else callbacks)
                    record, spec = plan.record, plan.spec
                    train_until_stopped(record, spec, utility, stop, reset_replay, told, line)
    if told.error:
        raise told.error
    if command.options.restart and utility.read_status().get("state") == "paused":
        console.say("Leave out --restart when you continue it.")
    console.say(f"Play:         {console.command('--mode=play', f'--run_dir={plan.folder.root}')}")
    console.say(f"TensorBoard:  {_tensorboard_command(plan.folder)}")
    return Result(plan.folder, stop.signal)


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


def _describe(plan: Plan) -> None:
    s, game = plan.record.settings, plan.record.settings.env
    if rom := ids.parse(s.env).rom:
        game += f" ({rom}), frame skip {s.frame_skip or '2-4'}, sticky actions {s.sticky:g}"
    switches = [name for name in field_names(Variant) if getattr(s, name) is True]
    switches += [f"{s.n_step}-step"] * ("n_step" in needs_of(s).settings)
    variant = ", ".join([s.algorithm, f"{s.head} head", *switches])
    masked = ", masked (--noaction_masks ignores that)" * s.action_masks
    shape = "x".join(map(str, plan.spec.state_shape(s.frame_stack)))
    if s.sticky and s.preset in WITHOUT_STICKY_ACTIONS:
        console.say(
            f"Note:     {s.env} has sticky actions, which the paper behind --preset={s.preset} did "
            "not use; --sticky=0 turns them off"
        )
    console.say(f"Run:      {plan.folder.root}")
    console.say(f"Game:     {game}, {plan.spec.num_actions} actions{masked}")
    if observer := plan.spec.observer:
        console.say(
            f"Sees:     {observer.describe()} (--observation=picture|grid|vector overrides)"
        )
    console.say(f"Agent:    {variant}; {shape} -> {s.layers}")
    console.say(
        f"Learning: preset {s.preset}, {s.steps:,} steps, {console.count(s.num_envs, 'env')}, "
        f"batch {batch_size_of(s)} {needs_of(s).batches}, {s.optimizer} {s.learning_rate:g}"
    )
    if s.track != "none":  # A run keeps this flag, and may be someone else's.
        console.say(f"Sends to: {s.track} (--track=none stops that)")
    console.say(f"Watch:    {_tensorboard_command(plan.folder)}")


def _tensorboard_command(folder: RunFolder) -> str:
    return f"tensorboard --logdir {shlex.quote(str(folder.summaries))}"
