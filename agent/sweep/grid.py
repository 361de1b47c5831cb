"""From --sweep flags to trials, each one checked as training would check it. Writes nothing."""

import csv
import dataclasses
import itertools
import json
import math
from dataclasses import dataclass
from typing import Any

from agent.envs import ids
from agent.envs.factory import check_playable
from agent.evaluation.episode_count import FINAL
from agent.evaluation.protocol import Protocol
from agent.runs import naming
from agent.runs.command import Command
from agent.runs.new_settings import resolve
from agent.runs.plan import NoEarlierRun, Plan, plan_training
from agent.training import footprint
from agent.training.build import worker_count
from settings import LEARNING_NAMES, PARTS, SPECS, Options, UsageError, show
from utils.cli.values import nearest_names, parse_value, respell_name
from utils.report.published import is_of_short_games
from utils.report.reference_scores import SUITES
from utils.run_folder import layout
from utils.tracking.callback import check_installed
from utils.utility import Utility

MAX_TRIALS = 10_000
_OPTIONS_OF_TRAINING = "run_name", "reset_replay", "accept_edits"
_HELPER_PROCESS_BYTES = 150 * 10**6  # Ray's worker, or an env worker.


@dataclass(frozen=True)
class Trial:
    label: str
    command: Command
    plan: Plan

    @property
    def final_games(self) -> int | None:
        """None is auto."""
        return self.command.flags.get("eval_episodes") or self.plan.record.settings.final_episodes

    @property
    def final_score(self) -> float | None:
        """None unless the run's last weights have been evaluated as this trial would do it."""
        utility = Utility(self.plan.folder)
        try:
            found, protocol = utility.read_evaluation(), Protocol.of(self.plan.record.settings)
            count, wanted = found["episodes"], self.final_games
            matches = (
                found["step"] == utility.read_status()["step"]
                and (count == wanted if wanted else count >= FINAL.min_episodes)
                and protocol.matches(found["protocol"])
                # Without this key, the mean of a run with wrappers is a shaped return.
                and ("shaped_return" in found or not self.plan.spec.wrappers)
            )
            return float(found["mean"]) if matches else None
        except (OSError, UsageError, KeyError, TypeError, ValueError):
            return None

    @property
    def was_cut_short(self) -> bool:
        """Whether its `final_score` is of games that a time limit ended early."""
        if self.final_score is None:
            return False
        settings, found = self.plan.record.settings, Utility(self.plan.folder).read_evaluation()
        return is_of_short_games(found, settings, bool(ids.rom_of(settings.env)))

    def job(self) -> dict[str, dict[str, Any]]:
        """The flags of its training and of its evaluation, as a process elsewhere needs them."""
        options, flags = self.command.options, self.command.flags
        folders = {
            name: str(layout.user_path(path).absolute())
            for name in ("data_dir", "log_dir", "in_dir")
            if (path := getattr(options, name))
        }
        train = flags | folders | {name: getattr(options, name) for name in _OPTIONS_OF_TRAINING}
        evaluate = {name: value for name, value in flags.items() if name.startswith("eval_")}
        named = {
            n: getattr(self.plan.record.settings, n)
            for n in ("env", "env_kwargs", "wrappers", *PARTS)
        }
        evaluate |= named | {"episodes": self.final_games}
        return {"train": train, "evaluate": evaluate}

    @property
    def cpus(self) -> int:
        settings = self.plan.record.settings
        return (settings.threads or 1) + worker_count(settings)

    @property
    def memory_bytes(self) -> int:
        settings = self.plan.record.settings
        helpers = _HELPER_PROCESS_BYTES * (1 + worker_count(settings))
        return footprint.memory_bytes(settings, self.plan.spec, self.plan.dataset) + helpers

    @property
    def disk_bytes(self) -> int:
        return footprint.disk_bytes(self.plan.record.settings, self.plan.spec)


def make_trials(command: Command) -> list[Trial]:
    """One for each run folder: two spellings of one combination are one trial."""
    options = command.options
    axes = parse_axes(options.sweep)
    if (count := math.prod(map(len, axes.values()))) > MAX_TRIALS:
        raise UsageError(f"this sweep has {count:,} combinations; the limit is {MAX_TRIALS:,}")
    trials: dict[layout.RunFolder, Trial] = {}
    for values in itertools.product(*axes.values()):
        trial = make_trial(command, dict(zip(axes, values, strict=True)))
        trials.setdefault(trial.plan.folder, trial)
    if options.in_dir and not any(trial.command.options.in_dir for trial in trials.values()):
        raise UsageError("--in_dir holds no run of this sweep; give the earlier job's flags")
    return list(trials.values())


def parse_axes(text: str) -> dict[str, list[Any]]:
    """Each line is NAME=VALUE,VALUE. As with any flag, a name given twice takes the later list."""
    if not text.strip():
        raise UsageError("--mode=sweep needs something to vary, such as --sweep=seed=0,1,2")
    lines = (split_line("sweep", line) for line in text.split("\n"))
    return {name: parse_values("sweep", name, listed) for name, listed in lines}


def split_line(flag: str, line: str) -> tuple[str, str]:
    """The setting's name, and the text after it."""
    name, _, listed = line.partition("=")
    name, dot, own = name.strip().lstrip("-").partition(".")
    if (name := respell_name(name)) in PARTS and own.isidentifier():
        return f"{name}.{own}", listed
    name += dot + own
    if name not in SPECS:
        raise UsageError(f"--{flag}: there is no setting {name[:60]!r}; {nearest_names(name)}")
    if SPECS[name].group is Options:
        raise UsageError(
            f"--{flag}: {name} belongs to the command and is not a run's setting, so trials cannot "
            "vary it"
        )
    return name, listed


def parse_values(flag: str, name: str, listed: str) -> list[Any]:
    try:
        words = next(csv.reader([listed.strip().removesuffix(",")], skipinitialspace=True))
    except csv.Error as error:
        raise UsageError(f"--{flag}={name}: {error}") from None
    if not words:
        raise UsageError(f"--{flag}={name} lists no values; write --{flag}={name}=A,B")
    words = [word.strip() for word in words]
    if name == "env":
        words = [game for word in words for game in SUITES.get(word.lower(), [word])]
    return [parse_one(name, word) for word in words]


def parse_one(name: str, word: str) -> Any:
    """A part's own setting, such as `head.tau`, is a JSON value or else plain text."""
    if name in SPECS:
        return parse_value(name, word)
    try:
        return json.loads(word)
    except ValueError:
        return word


def make_trial(command: Command, swept: dict[str, Any]) -> Trial:
    label = " ".join(f"{name}={show(value)}" for name, value in swept.items())
    try:
        command = command.with_flags(**swept)
        command = command.with_options(run_name=_run_name(command, swept))
        try:
            plan = plan_training(command)
        except NoEarlierRun:  # The earlier job did not get this far.
            command = command.with_options(in_dir="")
            plan = plan_training(command)
        if fewest := _fewest_cpus(plan, command):
            command = command.with_flags(**fewest)
            plan = plan_training(command)
        _check_not_past_budget(plan)
        check_playable(Protocol.of(plan.record.settings).env)  # Every trial ends in an evaluation.
        check_installed(plan.record.settings.track)
    except UsageError as error:
        raise UsageError(f"{label}: {error}") from None
    return Trial(label, command, plan)


def _fewest_cpus(plan: Plan, command: Command) -> dict[str, int]:
    """Many trials on one core each get more done than a few on many."""
    chosen = {"threads": 1} if plan.is_new and command.flags.get("threads") is None else {}
    settings = dataclasses.replace(plan.record.settings, **chosen)  # type: ignore[arg-type]
    if settings.env_workers is None and worker_count(settings):
        chosen["env_workers"] = 0
    return chosen


def _check_not_past_budget(plan: Plan) -> None:
    settings, step = (
        plan.record.settings,
        Utility(plan.copy_from or plan.folder).read_status().get("step", 0),
    )
    if step >= settings.steps + settings.num_envs:
        raise UsageError(
            f"{plan.folder.root} is at step {step:,}, so it cannot be compared at "
            f"{settings.steps:,}; give the sweep a --run_name or --data_dir of its own"
        )


def _run_name(command: Command, swept: dict[str, Any]) -> str:
    """Empty where training's own name tells the trials apart."""
    options = command.options
    if options.run_name:
        unnamed = [name for name in swept if not naming.in_variant_path(name, swept[name])]
    else:
        unnamed = [name for name in swept if name.partition(".")[0] not in LEARNING_NAMES]
    if not unnamed:
        return options.run_name
    if not (start := options.run_name):
        start = naming.default_run_name(resolve(command.flags))
    return start + naming.list_in_name({name: swept[name] for name in sorted(unnamed)})
