"""Continuous control against its targets: python -m benchmarks.control [CASE ...]

Every case has the preset `control` unless it names another, and no settings for its env. Runs go
one at a time, as most are limited by the clock, which includes start-up. The last weights play 30
episodes. After a stop, the same command runs the trials that have no result yet.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import earlier_results, record, run
from utils.system import files

SEEDS = 11, 12, 13


class Case(NamedTuple):
    flags: str
    target: float | None = None


# SAC's scores after 1M steps, on the v4 envs, from the result files of dojeon-ai/SimbaV2.
SAC_AT_1M = {"HalfCheetah": 11_321, "Hopper": 2786, "Walker2d": 4537, "Ant": 5732, "Humanoid": 4824}
_ENDLESS = "--steps=100M --max_minutes"
CASES = {
    "Pendulum": Case("--env=Pendulum-v1 --steps=20k", -170),
    "MountainCar": Case("--env=MountainCarContinuous-v0 --steps=100k", 90),
    "LunarLander": Case(f"--env=LunarLanderContinuous-v3 {_ENDLESS}=5", 260),
    "BipedalWalker": Case(f"--env=BipedalWalker-v3 {_ENDLESS}=5", 290),
    **{name: Case(f"--env={name}-v5 {_ENDLESS}=10", x) for name, x in SAC_AT_1M.items()},
    **{
        f"{name}-100k-{preset}": Case(f"--env={name}-v5 --steps=100k --preset={preset}")
        for name in ("HalfCheetah", "Hopper", "Ant")
        for preset in ("control", "control_costly")
    },
}


def trial(case: Case, seed: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        quiet = "--video_freq=0", "--eval_freq=0", f"--run_dir={folder}"
        seconds = run(*case.flags.split(), f"--seed={seed}", *quiet)
        run("--mode=evaluate", "--episodes=30", "--eval_seed=1000", f"--run_dir={folder}")
        evaluation = files.read_json(folder / "evaluation.json")
    return {"mean": evaluation["mean"], "steps": evaluation["step"], "seconds": round(seconds)}


def show(results: dict[str, Any]) -> None:
    means = {
        name: statistics.fmean(trial["mean"] for trial in results[name].values())
        for name in CASES
        if name in results
    }
    for name, mean in means.items():
        print(f"{name:32}{mean:10.1f} on {len(results[name])} seeds; target {CASES[name].target}")
    if means.keys() >= SAC_AT_1M.keys():
        ratios = [means[name] / score for name, score in SAC_AT_1M.items()]
        print(f"Of SAC at 1M steps: mean {statistics.fmean(ratios):.2f}, least {min(ratios):.2f}")


def main(names: list[str]) -> None:
    if unknown := set(names) - CASES.keys():
        raise SystemExit(f"{min(unknown)} is not one of {', '.join(CASES)}")
    results = earlier_results("control")
    for seed in SEEDS:
        for name in names or CASES:
            if str(seed) not in results.get(name, {}):
                results.setdefault(name, {})[str(seed)] = trial(CASES[name], seed)
                record("control", results)
    show(results)


if __name__ == "__main__":
    main(sys.argv[1:])
