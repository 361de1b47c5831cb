"""Learning from recorded episodes, with the default settings and, but for Hopper, budgets.

Each dataset is recorded once, by the first trial that needs it. The last weights play 30 episodes.

Breakout     100k steps of the shipped agent, at its epsilon of 0.01. `teacher` scores that agent
LunarLander  every training episode of a default run of 150k steps, from its first random ones
Hopper       the same, of 200k steps
DoorKey      20 episodes of a scripted player that sees only what the agent sees, on MiniGrid's
             DoorKey-16x16. It needs `pip install minigrid`
"""

import contextlib
import io
import statistics
import tempfile
from pathlib import Path
from typing import Any

import filelock
import gymnasium as gym
import numpy as np

import qarcade
from agent.datasets.folder import Dataset
from benchmarks import door_key, scores
from benchmarks.common import DATA
from benchmarks.runner import Benchmark, Result, Results

DOOR_KEY = "minigrid:MiniGrid-DoorKey-16x16-v0"
WHOLE_RUNS = {"LunarLander": ("LunarLander-v3", 150_000), "Hopper": ("Hopper-v5", 200_000)}
CASES: dict[str, dict[str, Any]] = {
    "Breakout-teacher": {},
    "Breakout-offline": dict(offline=True, steps=400_000),
    "Breakout-bc": dict(algorithm="bc"),
    "LunarLander-offline": dict(offline=True, steps=300_000),
    "Hopper-offline": dict(offline=True, steps=100_000),
    **{f"{name}-bc": dict(algorithm="bc") for name in WHOLE_RUNS},
    "DoorKey-demonstrations": dict(env=DOOR_KEY),
    "DoorKey-alone": dict(env=DOOR_KEY, dataset=""),
}


class Logged(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps every episode that a run plays, as an engineer's logs would."""

    episodes: list[Any] = []  # noqa: RUF012 (all copies add to the one list)

    def reset(self, **kwargs: Any) -> Any:
        observation, info = self.env.reset(**kwargs)
        self._rows: list[Any] = [(observation,)]
        return observation, info

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._rows.append((*result[:4], action))
        if any(result[2:4]):
            self.episodes.append(self._rows)
        return result


def record_whole_run(root: Path, env_id: str, steps: int) -> None:
    """Written by Minari alone, in its default format."""
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    with tempfile.TemporaryDirectory() as run:
        flags: dict[str, Any] = scores.ONE_CORE | dict(checkpoint_seconds=0, wrappers=[Logged])
        qarcade.train(env=env_id, steps=steps, seed=1, run_dir=run, **flags)
    buffers = []
    for rows in Logged.episodes:
        _, rewards, terminations, truncations, actions = map(list, zip(*rows[1:], strict=True))
        buffers.append(EpisodeBuffer(
            observations=[row[0] for row in rows], actions=actions, rewards=rewards,
            terminations=terminations, truncations=truncations,
        ))  # fmt: skip
    root.mkdir()
    storage = MinariStorage.new(root / "data", env_spec=gym.spec(env_id))
    storage.update_metadata({"dataset_id": root.name, "minari_version": minari.__version__})
    storage.update_episodes(buffers)


def dataset_for(task: str) -> Path:
    root = DATA / "datasets" / f"{task}-v0"
    with filelock.FileLock(root.with_name(f"{task}.lock")):
        if not root.exists():
            partial = Path(tempfile.mkdtemp(dir=root.parent), root.name)
            if task == "Breakout":
                qarcade.record(partial, pretrained=True, env=task, steps=100_000)
            elif task == "DoorKey":
                qarcade.record(partial, door_key.Player(), env=DOOR_KEY, episodes=20)
            else:
                record_whole_run(partial, *WHOLE_RUNS[task])
            partial.rename(root)
    return root


def mean_return(root: Path) -> float:
    storage = Dataset.open(str(root)).storage
    about = list(storage.get_episode_metadata(range(storage.total_episodes)))
    if all("rewards_sum" in x for x in about):
        return statistics.fmean(x["rewards_sum"] for x in about)
    return statistics.fmean(storage.apply(lambda episode: np.sum(episode["rewards"])))


def trial(case: str, seed: int) -> Result:
    with contextlib.redirect_stdout(io.StringIO()):
        if case == "Breakout-teacher":
            folder = scores.folder_of("datasets", case, seed)
            agent = qarcade.pretrained("Breakout")
            found = qarcade.evaluate(agent, episodes=30, eval_seed=1000, out=folder)
            return {"mean": found["mean"], "steps": found["step"]}
        root = dataset_for(case.partition("-")[0])
    flags: dict[str, Any] = {"dataset": root, "seed": seed} | CASES[case]
    result = scores.train_and_score(scores.folder_of("datasets", case, seed), **flags)
    del result["cpu_minutes"]  # They may include the dataset's making.
    return result | {"dataset_mean": round(mean_return(root), 3)}


def show(results: Results) -> None:
    scores.show_means(results)
    trials = {case.partition("-")[0]: x for case, all in results.items() for x in all.values()
              if "dataset_mean" in x}  # fmt: skip
    for task, result in trials.items():
        print(f"The {task} dataset's episodes average {result['dataset_mean']:,.4g}")


BENCHMARK = Benchmark(trial, list(CASES), show=show)
