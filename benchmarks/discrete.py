"""The preset `classic` on small tasks, with no flag but the env and a budget; and `textbook`.

The last weights play 30 episodes. It needs `pip install -r benchmarks/requirements.txt`.
"""

from typing import Any

from benchmarks import scores
from benchmarks.runner import Benchmark, Result

CASES: dict[str, dict[str, Any]] = {
    "Acrobot": dict(env="Acrobot-v1", steps=100_000),
    "MountainCar": dict(env="MountainCar-v0", steps=150_000),
    "CliffWalking": dict(env="CliffWalking-v1", steps=50_000, eval_max_frames=500),
    "LunarLander": dict(env="LunarLander-v3"),
    "Taxi": dict(env="Taxi"),
    "DoorKey-5x5": dict(env="minigrid:MiniGrid-DoorKey-5x5-v0"),
    "CartPole-textbook": dict(preset="textbook", eval_freq=2000),
}


def trial(case: str, seed: int) -> Result:
    folder = scores.folder_of("discrete", case, seed)
    return scores.train_and_score(folder, seed=seed, **CASES[case])


BENCHMARK = Benchmark(trial, list(CASES), show=scores.show_means)
