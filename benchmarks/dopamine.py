"""The preset `dopamine` on Breakout for 1M steps, beside the scores that Dopamine publishes.

A score is the mean of the training games that ended in 250k steps. It takes hours and 8 GB.
"""

import statistics

import qarcade
from benchmarks import scores
from benchmarks.runner import Benchmark, Result, Results

SPAN = 250_000
# google/dopamine, baselines/atari/data: the five runs of "DQN (Adam + MSE in JAX)".
PUBLISHED = {
    250_000: (1.708, 1.753, 1.903, 1.744, 1.845),
    500_000: (6.549, 6.584, 6.466, 6.634, 6.363),
    750_000: (15.539, 15.226, 15.582, 15.037, 14.760),
    1_000_000: (18.438, 20.039, 18.709, 18.741, 18.392),
}


def trial(case: str, seed: int) -> Result:
    run = qarcade.train(
        preset="dopamine", env=case, num_envs=16, steps=max(PUBLISHED), seed=seed,
        run_dir=scores.folder_of("dopamine", case, seed),
    )  # fmt: skip
    games = qarcade.curves(run)["games"]
    pairs = list(zip(games["step"], games["score"], strict=True))
    return {
        str(end): round(statistics.fmean(x for step, x in pairs if end - SPAN < step <= end), 2)
        for end in PUBLISHED
    }


def show(results: Results) -> None:
    for end, theirs in PUBLISHED.items():
        ours = [result[str(end)] for result in results.get("Breakout", {}).values()]
        print(f"To step {end:,}: ours {ours}, theirs {min(theirs)} to {max(theirs)}")


BENCHMARK = Benchmark(trial, ["Breakout"], [0], show=show)
