"""Continuous control under the preset `control`, with no setting for any env.

A budget in minutes is of one core's CPU time, start-up included. The last weights play 30 episodes.
"""

import statistics
from typing import Any

from benchmarks import scores
from benchmarks.runner import Benchmark, Result, Results

# SAC's scores after 1M steps, on the v4 envs, from the result files of dojeon-ai/SimbaV2.
SAC_AT_1M = {"HalfCheetah": 11_321, "Hopper": 2786, "Walker2d": 4537, "Ant": 5732, "Humanoid": 4824}
CASES: dict[str, dict[str, Any]] = {
    "Pendulum": dict(env="Pendulum-v1", steps=20_000),
    "MountainCar": dict(env="MountainCarContinuous-v0", steps=100_000),
    "LunarLander": dict(env="LunarLanderContinuous-v3", cpu_minutes=5),
    "BipedalWalker": dict(env="BipedalWalker-v3", cpu_minutes=5),
    **{name: dict(env=f"{name}-v5", cpu_minutes=10) for name in SAC_AT_1M},
    **{
        f"{name}-100k-{preset}": dict(env=f"{name}-v5", steps=100_000, preset=preset)
        for name in ("HalfCheetah", "Hopper")
        for preset in ("control", "control_costly")
    },
}


def trial(case: str, seed: int) -> Result:
    return scores.train_and_score(scores.folder_of("control", case, seed), seed=seed, **CASES[case])


def show(results: Results) -> None:
    scores.show_means(results)
    if (means := scores.means(results)).keys() >= SAC_AT_1M.keys():
        ratios = [means[name] / score for name, score in SAC_AT_1M.items()]
        print(f"Of SAC at 1M steps: mean {statistics.fmean(ratios):.2f}, least {min(ratios):.2f}")


BENCHMARK = Benchmark(trial, list(CASES), show=show)
