"""Ten minutes on one core, beside Stable-Baselines3's DQN and PPO: python -m benchmarks.equal_time

A score is the mean of the last training games that ended in that time. Ours are read from the
scoreboard's logs, so run that first, on the same machine. The same command continues after a stop.
"""

import json
import subprocess
from statistics import fmean

from benchmarks.common import ROOT, record_by_seed
from benchmarks.equal_work import peers_python
from benchmarks.scoreboard import LAST_GAMES, runs_by_game

GAMES, SEEDS, SECONDS = ("Pong", "Breakout", "MsPacman"), (11,), 600
AGENTS = ("qarcade", "dqn", "ppo")


def ours(game: str, seed: int) -> tuple[int, list[float]]:
    (run,) = (run for run in runs_by_game()[game] if run.settings.seed == seed)
    in_time = run.seconds <= SECONDS
    return int(run.steps[in_time].max()), run.scores[in_time].tolist()


def theirs(algorithm: str, game: str, seed: int) -> tuple[int, list[float]]:
    script = ROOT / "benchmarks/sb3_timed.py"
    output = subprocess.check_output(
        [peers_python(), script, algorithm, game, str(seed), str(SECONDS)]
    )
    found = json.loads(output.splitlines()[-1])
    return found["steps"], found["scores"]


def trial(case: str, seed: int) -> dict[str, float]:
    agent, game = case.split(" on ")
    steps, scores = ours(game, seed) if agent == "qarcade" else theirs(agent, game, seed)
    return {"steps": steps, "score": round(fmean(scores[-LAST_GAMES:]), 1)}


def main() -> None:
    peers_python()  # Installed once, and not by each worker.
    record_by_seed("equal-time", trial, [f"{a} on {g}" for g in GAMES for a in AGENTS], SEEDS)


if __name__ == "__main__":
    main()
