"""--search: Optuna proposes trials and gives up on hopeless ones; the winner is then run afresh."""

import contextlib
import hashlib
import json
import sqlite3
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import TrialState

from agent.runs import naming
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.runs.selection import learning_flags
from agent.sweep.grid import make_trial
from agent.sweep.schedule import TrialProgress
from agent.sweep.space import as_flags, parse_space
from settings import SPECS, Budget, Evaluation, RunError, UsageError, show
from utils.cli import console
from utils.cli.flagfile import flagfile_line
from utils.report import statistics
from utils.run_folder.layout import RunFolder, user_path
from utils.system import files
from utils.utility import Utility

_LOOKS = 5  # Evaluations in a trial, unless --eval_freq is given.
_MAX_RANDOM_TRIALS, _TRIALS_BEFORE_STOPPING = 6, 3


class Search:
    """`trials` grows as `advance` is called. Constructing one checks it, and writes nothing."""

    def __init__(self, command: Command) -> None:
        self._space, self._options = parse_space(command.options.search), command.options
        if command.options.in_dir:
            raise UsageError(
                "--search cannot continue from --in_dir; give the earlier search's --data_dir "
                "instead"
            )
        settings, _ = new_settings(command.flags)
        self._seed, self._given = settings.seed, command
        # What would change a trial's score makes it another search. More --trials do not.
        scored = {n: x for n, x in command.flags.items() if SPECS[n].group in (Budget, Evaluation)}
        key = [learning_flags(command.flags), scored, repr(self._space), command.options.run_name]
        digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:8]
        # Runs of its own, as the user's may have had other budgets.
        self._command = command.with_options(run_name=f"search-{digest}").with_flags(
            steps=settings.steps,  # A searched preset or algorithm would bring its own.
            eval_freq=command.flags.get("eval_freq", max(1, settings.steps // _LOOKS)),
        )
        self.defaults = make_trial(self._command, {"seed": self._seed})
        name = f"{naming.variant_path(settings).parts[0]}-{digest}"
        self.folder = user_path(command.options.data_dir) / "searches" / name
        self._random_trials = min(_MAX_RANDOM_TRIALS, max(2, command.options.trials // 2))
        self.trials: list[TrialProgress] = []
        self._open: dict[optuna.Trial, TrialProgress] = {}
        self._looked_at: dict[int, int] = {}
        self._warned: set[str] = set()
        self.confirming: dict[str, list[TrialProgress]] = {}

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Takes up the trials that an earlier invocation left open."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with (
            Utility(RunFolder(self.folder)).lock(),
            contextlib.closing(sqlite3.connect(self.folder / "study.db")) as connection,
        ):
            storage = optuna.storages.RDBStorage("sqlite://", {"creator": lambda: connection})
            pruner = optuna.pruners.MedianPruner(_TRIALS_BEFORE_STOPPING)
            self._study = study = optuna.create_study(
                storage=storage, pruner=pruner, study_name="search", direction="maximize",
                load_if_exists=True,
            )  # fmt: skip
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=self._random_trials,
                constant_liar=True,  # Keeps a new trial away from those that are still running.
                seed=(self._seed + len(study.trials)) % 2**32,
            )
            for earlier in study.get_trials(states=[TrialState.RUNNING]):
                trial_id = storage.get_trial_id_from_study_id_trial_number(
                    storage.get_study_id_from_name("search"), earlier.number
                )
                trial = optuna.Trial(study, trial_id)
                if earlier.params.keys() == self._space.keys():
                    self._start(trial)
                else:  # Killed while it was being drawn.
                    study.tell(trial, state=TrialState.FAIL)
            # What made a trial fail, such as a full disk, may since have been mended.
            self._asked = sum(trial.state != TrialState.FAIL for trial in study.trials)
            yield

    def advance(self, cpus: int) -> None:
        for trial, progress in list(self._open.items()):
            self._follow(trial, progress)
        room = max(1, cpus // self.defaults.cpus)
        while len(self._open) < room and self._asked < self._options.trials and self._may_ask():
            self._asked += 1
            self._start(self._study.ask(self._space))
        if not self._open and not self.confirming and (winner := self.winner) is not None:
            seeds = [(self._seed + n + 1) % 2**32 for n in range(self._options.fresh_seeds)]
            for name, flags in (("Winner", winner), ("Defaults", {})):
                made = [make_trial(self._command, flags | {"seed": seed}) for seed in seeds]
                self.confirming[name] = [TrialProgress(trial) for trial in made]
                self.trials += self.confirming[name]

    def _may_ask(self) -> bool:
        """TPE draws at random until its first trials have ended, and learns only from results.

        So the rest wait for those, and then no more trials run at once than there are results."""
        results = len(self._study.get_trials(False, [TrialState.COMPLETE, TrialState.PRUNED]))
        if results < self._random_trials:
            return results + len(self._open) < self._random_trials
        return len(self._open) < results

    @property
    def winner(self) -> dict[str, Any] | None:
        if not self._study.get_trials(states=[TrialState.COMPLETE]):
            return None
        return as_flags(self._study.best_params, self._space)

    def conclude(self) -> None:
        """Writes the flagfile, and says how the winner did."""
        if (winner := self.winner) is None:
            raise RunError("no trial of this search ran to completion")
        stopped = len(self._study.get_trials(states=[TrialState.PRUNED]))
        best = " ".join(f"--{name}={show(value)}" for name, value in winner.items())
        lines = [f"Best of {self._asked} trials ({stopped} stopped early): {best}"]
        lines.append(f"It scored {self._study.best_value:.4g} on the seed that it was selected on.")
        fresh = []
        for name, trials in self.confirming.items():
            if scores := [t.score for t in trials if t.state == "done" and t.score is not None]:
                listed = ", ".join(f"{score:.4g}" for score in scores)
                lines.append(f"{name} on fresh seeds: mean {fmean(scores):.4g} ({listed})")
                fresh.append(scores)
        if len(fresh) == 2:
            lines.append(verdict(*fresh))
        if any(t.cut_short for t in self.trials):
            lines.append(
                "Some of these episodes were cut short, so the scores are not those of whole "
                "episodes."
            )
        flags = {n: x for n, x in self._given.with_flags(**winner).flags.items() if n != "seed"}
        text = [*(f"# {line}" for line in lines), *map(flagfile_line, flags.items())]
        path = self.folder / "best.flags"
        files.write_atomically(path, "\n".join([*text, ""]).encode(errors="replace"))
        console.say("\n".join([*lines, f"Train it: {console.command(f'--flagfile={path}')}"]))

    def _start(self, trial: optuna.Trial) -> None:
        try:
            made = make_trial(self._command, as_flags(trial.params, self._space))
        except UsageError as error:  # Some corners of a space may be refused.
            console.warn(f"left out {error}")
            self._study.tell(trial, state=TrialState.FAIL)
            return
        for warning in set(made.plan.warnings) - self._warned:
            console.warn(warning)
            self._warned.add(warning)
        # A second draw of the same settings shares the first one's run.
        same = (t for t in self.trials if t.trial.plan.folder == made.plan.folder)
        if (progress := next(same, None)) is None:
            self.trials.append(progress := TrialProgress(made, known_to_fit=False))
        self._open[trial] = progress
        if progress.state != "waiting":  # If that run is over, the sweep has nothing to wait for.
            self._follow(trial, progress)

    def _follow(self, trial: optuna.Trial, progress: TrialProgress) -> None:
        ends = {"done": TrialState.COMPLETE, "stopped": TrialState.PRUNED}
        state = (ends | {"failed": TrialState.FAIL}).get(progress.state)
        if state is not None or progress.step != self._looked_at.get(trial.number):
            self._looked_at[trial.number] = progress.step
            self._report(trial, progress)
        if state is not None:
            self._study.tell(trial, progress.score if progress.state == "done" else None, state)
            del self._open[trial]

    def _report(self, trial: optuna.Trial, progress: TrialProgress) -> None:
        """A trial is hopeless if its best evaluation so far is below the finished trials' median
        at that point. Its first evaluation is too early to tell by, and its last too late."""
        plan = progress.trial.plan
        rows = Utility(plan.folder).evaluation_log(()).rows()
        known = trial.user_attrs.get("looks", 0)
        for look, row in enumerate(rows[known:], start=known):
            trial.report(row["mean"], look)
            trial.set_user_attr("looks", look + 1)
        if len(rows) > max(known, 1) and rows[-1]["step"] < plan.record.settings.steps:
            progress.hopeless |= progress.state != "done" and trial.should_prune()


def verdict(winner: list[float], defaults: list[float]) -> str:
    """Whether the scores on fresh seeds tell the two apart."""
    if (p := statistics.p_value([winner], [defaults])) is None:
        needed = statistics.seeds_to_compare(games=1)
        return (
            "These seeds are too few to tell the winner from the defaults; that takes "
            f"--fresh_seeds={needed}."
        )
    if p >= statistics.ERROR_RATE:
        found = "These seeds show no clear difference"
    elif statistics.probability_of_improvement([winner], [defaults]) > 0.5:
        found = "The winner beats the defaults"
    else:
        found = "The defaults beat the winner"
    return f"{found} (rank test, p = {p:.2g})."
