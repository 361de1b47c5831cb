"""From --sweep flags to trials, each one checked as training would check it. Writes nothing."""

import csv
import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any

from agent import footprint
from agent.envs.workers import worker_count
from agent.modes import naming
from agent.modes.new_settings import new_settings
from agent.modes.plan import NoEarlierRun, Plan, plan_training
from settings import LEARNING_NAMES, SPECS, Options, UsageError, show
from utils import layout
from utils.reference_scores import SUITES
from utils.run_record import read_status
from utils.values import nearest_names, parse_value, respell_name

MAX_TRIALS = 10_000
_HELPER_PROCESS_BYTES = 150 * 10**6  # Ray's worker, or an env worker.


@dataclass(frozen=True)
class Trial:
    label: str
    options: Options
    given: dict[str, Any]
    plan: Plan

    @property
    def cpus(self) -> int:
        settings = self.plan.record.settings
        return (settings.threads or 1) + worker_count(settings)

    @property
    def memory_bytes(self) -> int:
        settings = self.plan.record.settings
        helpers = _HELPER_PROCESS_BYTES * (1 + worker_count(settings))
        return footprint.memory_bytes(settings, self.plan.spec) + helpers

    @property
    def disk_bytes(self) -> int:
        return footprint.disk_bytes(self.plan.record.settings, self.plan.spec)


def make_trials(options: Options, given: dict[str, Any]) -> list[Trial]:
    """One for each run folder: two spellings of one combination are one trial."""
    if options.run_dir:
        raise UsageError("--run_dir names one run, and a sweep makes many; give --data_dir")
    axes = parse_axes(options.sweep)
    if (count := math.prod(map(len, axes.values()))) > MAX_TRIALS:
        raise UsageError(f"this sweep has {count:,} combinations; the limit is {MAX_TRIALS:,}")
    trials: dict[layout.RunFolder, Trial] = {}
    for values in itertools.product(*axes.values()):
        trial = _trial(options, given, dict(zip(axes, values, strict=True)))
        trials.setdefault(trial.plan.folder, trial)
    if options.in_dir and not any(trial.options.in_dir for trial in trials.values()):
        raise UsageError("--in_dir holds no run of this sweep; give the earlier job's flags")
    return list(trials.values())


def parse_axes(text: str) -> dict[str, list[Any]]:
    """Each line is NAME=VALUE,VALUE. As with any flag, a name given twice takes the later list."""
    if not text.strip():
        raise UsageError("--mode=sweep needs something to vary, such as --sweep=seed=0,1,2")
    axes = {}
    for line in text.split("\n"):
        name, _, listed = line.partition("=")
        name = respell_name(name.strip().lstrip("-"))
        if name not in SPECS:
            raise UsageError(f"--sweep: there is no setting {name[:60]!r}; {nearest_names(name)}")
        if SPECS[name].group is Options:
            raise UsageError(f"--sweep: {name} belongs to the command, so trials cannot vary it")
        try:
            words = next(csv.reader([listed.strip().removesuffix(",")], skipinitialspace=True))
        except csv.Error as error:
            raise UsageError(f"--sweep={name}: {error}") from None
        if not words:
            raise UsageError(f"--sweep={name} lists no values; write --sweep={name}=A,B")
        words = [word.strip() for word in words]
        if name == "env":
            words = [game for word in words for game in SUITES.get(word.lower(), [word])]
        axes[name] = [parse_value(name, word) for word in words]
    return axes


def _trial(options: Options, given: dict[str, Any], swept: dict[str, Any]) -> Trial:
    label = " ".join(f"{name}={show(value)}" for name, value in swept.items())
    given = given | swept
    try:
        options = dataclasses.replace(options, run_name=_run_name(options, given, swept))
        try:
            plan = plan_training(options, given)
        except NoEarlierRun:  # The earlier job did not get this far.
            options = dataclasses.replace(options, in_dir="")
            plan = plan_training(options, given)
        if fewest := _fewest_cpus(plan, given):
            given = given | fewest
            plan = plan_training(options, given)
        _check_not_past_budget(plan)
    except UsageError as error:
        raise UsageError(f"{label}: {error}") from None
    return Trial(label, options, given, plan)


def _fewest_cpus(plan: Plan, given: dict[str, Any]) -> dict[str, int]:
    """Many trials on one core each get more done than a few on many."""
    chosen = {"threads": 1} if plan.is_new and given.get("threads") is None else {}
    settings = dataclasses.replace(plan.record.settings, **chosen)  # type: ignore[arg-type]
    if settings.env_workers is None and worker_count(settings):
        chosen["env_workers"] = 0
    return chosen


def _check_not_past_budget(plan: Plan) -> None:
    settings, step = plan.record.settings, read_status(plan.copy_from or plan.folder).get("step", 0)
    if step >= settings.steps + settings.num_envs:
        raise UsageError(
            f"{plan.folder.root} is at step {step:,}, so it cannot be compared at "
            f"{settings.steps:,}; give the sweep a --run_name or --data_dir of its own"
        )


def _run_name(options: Options, given: dict[str, Any], swept: dict[str, Any]) -> str:
    """Empty where training's own name tells the trials apart."""
    if options.run_name:
        unnamed = [name for name in swept if name not in naming.IN_VARIANT_PATH]
    else:
        unnamed = [name for name in swept if name not in LEARNING_NAMES]
    if not unnamed:
        return options.run_name
    if not (start := options.run_name):
        settings, spec = new_settings(given)
        start = naming.default_run_name(settings, given, not spec.is_image)
    return start + naming.list_in_name({name: swept[name] for name in sorted(unnamed)})
