"""Takes every trial to its end: starts attempts, retries them, and stops them on request."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from agent.runs.launch import why_already_finished
from agent.sweep.cluster import Attempt, Cluster
from agent.sweep.grid import Trial
from settings import UsageError
from utils.cli.trial_table import Row
from utils.system.stop_request import StopRequest
from utils.utility import Utility

_POLL_SECONDS = 0.25


@dataclass
class TrialProgress:
    """One trial's way through the sweep."""

    trial: Trial
    state: str = "waiting"
    step: int = 0
    score: float | None = None
    cut_short: bool = False
    error: str = ""
    warnings: list[str] = field(default_factory=list)  # Of all its attempts.
    failures: int = 0  # Since its last new checkpoint.
    saved_step: int = 0
    saved_at_failure: int = 0
    attempt: Attempt | None = None
    hopeless: bool = False  # A search has given up on it.
    known_to_fit: bool = True  # A grid's trials are checked before any starts.

    def __post_init__(self) -> None:
        self._read_status()
        self.saved_at_failure = self.saved_step
        if self.trial.final_score is not None and why_already_finished(self.trial.plan):
            self._finish()

    def row(self) -> Row:
        steps = self.trial.plan.record.settings.steps
        label, score = self.trial.label, self.score
        return Row(label, self.state, self.step, steps, score, self.error, self.cut_short)

    def start(self, cluster: Cluster) -> None:
        try:
            if not self.known_to_fit:
                cluster.check_fit([self.trial])
        except UsageError as error:
            self.state, self.error, self.failures = "failed", str(error), 1
        else:
            self.known_to_fit, self.attempt = True, cluster.start(self.trial)

    def follow(self, retries: int, stopping: bool) -> None:
        attempt, stopping = self.attempt, stopping or self.hopeless
        if not attempt or not (attempt.has_started() or stopping):
            return
        if attempt.has_started() and not attempt.has_ended():
            self._watch(attempt, stopping)
        else:
            self.attempt = None
            error, warnings = attempt.close()
            self.warnings += warnings
            self._settle(error, retries, stopping)

    def _watch(self, attempt: Attempt, stopping: bool) -> None:
        step_before = self.step
        self._read_status()
        if stopping:
            attempt.stop()
            self.state = "saving"
        elif self.step >= self.trial.plan.record.settings.steps:
            self.state = "evaluating"
        elif self.state == "waiting":
            self.state = "starting"  # Or waiting for the run's lock.
        elif self.step != step_before:
            self.state = "training"

    def _settle(self, error: str | None, retries: int, stopping: bool) -> None:
        self._read_status()
        if not error:
            self._finish()
        elif stopping:
            self.state = "stopped" if self.hopeless else "waiting"
        else:
            # A long run on nodes that come and go is not failing while it gets further.
            self.failures = 1 if self.saved_step > self.saved_at_failure else self.failures + 1
            self.state, self.error = "failed" if self.failures > retries else "waiting", error
            self.saved_at_failure = self.saved_step

    def _finish(self) -> None:
        self.state, self.error = "done", ""
        self.score, self.cut_short = self.trial.final_score, self.trial.was_cut_short

    def _read_status(self) -> None:
        status = Utility(self.trial.plan.folder).read_status()
        self.step, self.score = status.get("step", 0), status.get("score")
        self.saved_step = int(status.get("saved_step") or 0)


def run_trials(
    trials: Sequence[TrialProgress], cluster: Cluster, retries: int, stop: StopRequest
) -> Iterator[None]:
    """Yields after each look at the trials, when the caller may add more."""
    while True:
        stopping = bool(stop)
        for trial in trials:
            trial.follow(retries, stopping)
        waiting = [t for t in trials if t.state == "waiting" and not t.attempt]
        if not stopping:
            cluster.check_new_nodes()
        if waiting and not stopping:
            # Ray places attempts in no set order, so it is handed only about as many as can run.
            room = max(1, cluster.cpus()) - sum(t.trial.cpus for t in trials if t.attempt)
            for trial in waiting:
                if room <= 0:
                    break
                trial.start(cluster)
                room -= trial.trial.cpus
        yield
        if not any(t.attempt or (t.state == "waiting" and not stopping) for t in trials):
            return
        time.sleep(_POLL_SECONDS)
