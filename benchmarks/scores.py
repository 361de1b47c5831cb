"""What the benchmarks of scores share: one run, trained on one core and then evaluated."""

import contextlib
import io
import statistics
import time
from pathlib import Path
from typing import Any

import qarcade
from benchmarks.common import DATA
from benchmarks.runner import Result, Results, tried_flags, with_flags

# Videos and evaluations during training change no result.
ONE_CORE: dict[str, Any] = dict(threads=1, env_workers=0, video_freq=0, eval_freq=0)


class CpuLimit(qarcade.Callback):
    """By this process's CPU time, start-up included, which other programs hardly change."""

    def __init__(self, minutes: float) -> None:
        self._seconds = 60 * minutes

    def on_metrics(self, metrics: dict[str, Any]) -> bool:
        return time.process_time() >= self._seconds


def folder_of(benchmark: str, case: str, seed: int) -> Path:
    return DATA / with_flags(benchmark) / f"{case}-seed{seed}"


def train_and_score(
    folder: Path, episodes: int = 30, cpu_minutes: float | None = None, **flags: Any
) -> Result:
    """The last weights play. A run that is limited by time begins afresh; any other continues."""
    if cpu_minutes:
        flags |= dict(steps=10**8, callbacks=[CpuLimit(cpu_minutes)], restart=True)
    with contextlib.redirect_stdout(io.StringIO()):
        qarcade.train(run_dir=folder, **ONE_CORE | flags | tried_flags())
        minutes = round(time.process_time() / 60, 1)
        evaluation = qarcade.evaluate(folder, episodes=episodes, eval_seed=1000)
    mean, steps = round(evaluation["mean"], 3), evaluation["step"]
    return {"mean": mean, "steps": steps, "cpu_minutes": minutes}


def means(results: Results) -> dict[str, float]:
    return {
        case: statistics.fmean(trial["mean"] for trial in by_seed.values())
        for case, by_seed in results.items()
    }


def show_means(results: Results) -> None:
    for case, mean in means(results).items():
        trials = results[case].values()
        each = ", ".join(f"{trial['mean']:,.4g}" for trial in trials)
        steps = statistics.fmean(trial["steps"] for trial in trials)
        print(f"{case:30}{mean:10,.2f} ({each}) at {steps:,.0f} steps")
