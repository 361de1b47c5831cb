"""Derives the published scores that qarcade ships: python -m benchmarks.published_scores SOURCE

SOURCE is baselines/atari/data in a clone of google/dopamine, or a CSV of that folder's means with
the columns game, agent, steps and mean. An iteration there is 250k agent steps.
"""

import csv
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import ROOT
from utils.system import files

CREDIT = "Means over runs of google/dopamine's baselines/atari/data at 5873f54 (Apache-2.0)"
ITERATION = 250_000  # A published score is of the training games that ended in so many steps.
STEPS = [ITERATION * n for n in (1, 2, 4, 8, 20, 40, 199)]
NAMES = {"DQN (Adam + MSE in JAX)": "DQN (Adam)", "Quantile (JAX)": "QR-DQN"}


def rows(source: Path) -> Iterator[tuple[str, str, int, float]]:
    if source.is_file():
        with source.open(newline="") as file:
            for row in csv.DictReader(file):
                yield row["game"], row["agent"], int(row["steps"]), float(row["mean"])
        return
    for path in sorted(source.glob("*.json")):
        for row in json.loads(path.read_bytes()) if not path.stem.endswith(".vg") else ():
            yield path.stem, row["Agent"], (int(row["Iteration"]) + 1) * ITERATION, row["Value"]


def derive(source: Path) -> str:
    runs: dict[str, dict[str, dict[int, list[float]]]] = defaultdict(dict)
    for game, agent, step, score in rows(source):
        runs[game].setdefault(NAMES.get(agent, agent), defaultdict(list))[step].append(score)

    def line(game: str) -> str:
        means = {
            agent: [round(statistics.fmean(by_step[x]), 1) if by_step[x] else None for x in STEPS]
            for agent, by_step in sorted(runs[game].items())
        }
        return f'"{game}":{json.dumps(means, separators=(",", ":"))}'

    games = ",\n".join(map(line, sorted(runs)))
    return f'{{"source":{json.dumps(CREDIT)},\n"steps":{STEPS},\n"games":{{\n{games}}}}}\n'


if __name__ == "__main__":
    files.write_atomically(ROOT / "utils/report/dopamine.json", derive(Path(sys.argv[1])).encode())
