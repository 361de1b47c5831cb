"""Ten minutes on one core, beside Stable-Baselines3's DQN and PPO: python -m benchmarks.equal_time

A score is the mean of the last training games that ended in that time. Our clock includes start-up,
and theirs does not. The same command continues after a stop.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean

import qarcade
from benchmarks.common import ROOT, record_by_seed, run
from benchmarks.equal_work import peers_python
from benchmarks.scoreboard import FLAGS, LAST_GAMES

GAMES, SEEDS, MINUTES = ("Pong", "Breakout", "MsPacman"), (11,), 10
AGENTS = ("qarcade", "dqn", "ppo")


def ours(game: str, seed: int) -> tuple[int, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        budget = "--threads=1", f"--max_minutes={MINUTES}"
        run(*FLAGS, *budget, f"--env=ALE/{game}-v5", f"--seed={seed}", f"--run_dir={folder}")
        games = qarcade.curves(Path(folder))["games"]
    return max(games["step"]), games["score"]


def theirs(algorithm: str, game: str, seed: int) -> tuple[int, list[float]]:
    script = ROOT / "benchmarks/sb3_timed.py"
    output = subprocess.check_output(
        [peers_python(), script, algorithm, game, str(seed), str(60 * MINUTES)]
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
