"""--mode=train: starts a run, or continues it."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import filelock

from agent import footprint
from agent.envs import ids
from agent.envs.base import EnvSpec
from agent.envs.batch import open_group
from agent.modes.plan import Plan, plan_training
from agent.modes.stopping import why_finished
from settings import Options, Settings, UsageError
from utils import console, machine, run_record
from utils.layout import RunFolder
from utils.play_checkpoints import PlayCheckpoints
from utils.run_copy import copy_run
from utils.stop_request import StopRequest
from utils.tensorflow_loader import load_tensorflow
from utils.train_checkpoints import TrainCheckpoints


class RunIsLocked(UsageError):
    """Another process holds the run."""


@dataclass(frozen=True)
class Result:
    folder: RunFolder
    signal: int | None = None


def run(options: Options, given: dict[str, Any]) -> int:
    result = train(options, given, spent=machine.seconds_since_launch())
    return 128 + result.signal if result.signal else 0


def train(options: Options, given: dict[str, Any], spent: float = 0.0) -> Result:
    """`spent` seconds of start-up already count against --max_minutes."""
    with StopRequest(options.max_minutes, spent) as stop:
        plan = plan_training(options, given)
        if plan.is_new:  # Before the lock, which makes the folder.
            _check_memory(plan.record.settings, plan.spec)
        with _locked(plan.folder):
            if plan.is_new and plan.folder.settings_file.exists():
                plan = plan_training(options, given)  # Another trainer made it meanwhile.
            if plan.copy_from and not plan.folder.settings_file.exists():
                console.say(f"Copying {plan.copy_from.root}")
                copy_run(plan.copy_from, plan.folder)
            for warning in plan.warnings:
                console.warn(warning)
            _describe(plan)
            if not options.reset_replay and (reason := why_already_finished(plan)):
                console.say(reason)
            else:
                _load_and_train(plan, options, stop)
    console.say(f"Play:         {console.command('--mode=play', f'--run_dir={plan.folder.root}')}")
    console.say(f"TensorBoard:  {_tensorboard_command(plan.folder)}")
    return Result(plan.folder, stop.signal)


def _load_and_train(plan: Plan, options: Options, stop: StopRequest) -> None:
    settings = plan.record.settings
    _check_memory(settings, plan.spec)
    # The games first, so that their workers start up while TensorFlow does.
    with contextlib.closing(open_group(settings)) as group:
        load_tensorflow(bool(settings.onednn))
        from agent.modes.training_run import train_until_stopped

        train_until_stopped(plan, group, options, stop)


def _check_memory(settings: Settings, spec: EnvSpec) -> None:
    needed, store = footprint.memory_bytes(settings, spec), footprint.store_bytes(settings, spec)
    available = machine.available_memory()
    if needed <= available:
        return
    if store < needed / 2:
        way_out = "lower --batch_size or use a smaller network"
    elif not settings.uses_replay:
        way_out = "lower --num_envs or --rollout_steps"
    else:
        compressible = spec.is_image and not settings.compress_replay
        way_out = "lower --replay_size" + " or add --compress_replay" * compressible
    raise UsageError(
        f"this run needs {needed / 1e9:,.1f} GB of memory ({store / 1e9:,.1f} GB of it "
        f"for the replay) and {available / 1e9:,.1f} GB is available; {way_out}"
    )


@contextlib.contextmanager
def _locked(folder: RunFolder) -> Iterator[None]:
    """The operating system holds the lock, so a kill releases it."""
    lock = filelock.FileLock(folder.lock_file)
    try:
        if folder.log_root:
            folder.log_root.mkdir(parents=True, exist_ok=True)
        folder.root.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise RunIsLocked(f"another process is already training {folder.root}") from None
    except OSError as error:
        raise UsageError(f"cannot write to {error.filename}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def why_already_finished(plan: Plan) -> str | None:
    """Answers without TensorFlow or the replay, if the last invocation ended cleanly."""
    folder, status = plan.folder, run_record.read_status(plan.folder)
    if status.get("state") != "finished":
        return None
    try:
        step, _ = PlayCheckpoints(folder.play_dir).load(str(status["step"]))
    except UsageError:
        return None
    checkpoint = TrainCheckpoints(folder.train_dir).load(quiet=True)
    if not checkpoint or checkpoint.step != step:
        return None
    state = checkpoint.state
    reason = why_finished(
        plan.record.settings, step, state["loop"]["games"], state["judge"]["means"]
    )
    return reason and f"Already finished at step {step:,}: {reason}."


def _describe(plan: Plan) -> None:
    s, game = plan.record.settings, plan.record.settings.env
    if rom := ids.parse(s.env).rom:
        game += f" ({rom}), frame skip {s.frame_skip or '2-4'}, sticky actions {s.sticky:g}"
    switches = [
        name for name in ("double", "dueling", "per", "noisy", "munchausen") if getattr(s, name)
    ]
    variant = ", ".join([s.algorithm, f"{s.head} head", *switches, f"{s.n_step}-step"])
    data = f"per {s.train_freq} steps, replay {s.replay_size:,}"
    if not s.uses_replay:
        data = f"from rollouts of {s.rollout_steps}"
    shape = "x".join(map(str, plan.spec.state_shape(s.frame_stack)))
    console.say(f"Run:      {plan.folder.root}")
    console.say(f"Game:     {game}, {plan.spec.num_actions} actions")
    console.say(f"Agent:    {variant}; {shape} -> {s.layers}")
    console.say(
        f"Learning: preset {s.preset}, {s.steps:,} steps, {console.count(s.num_envs, 'env')}, "
        f"batch {s.batch_size} {data}, {s.optimizer} {s.learning_rate:g}"
    )
    console.say(f"Watch:    {_tensorboard_command(plan.folder)}")


def _tensorboard_command(folder: RunFolder) -> str:
    return f"tensorboard --logdir {shlex.quote(str(folder.summaries))}"
