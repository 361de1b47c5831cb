"""The default recipe on Atari, by steps: python -m benchmarks.atari tuning|all [FLAG...]

tuning  the eight games on which the recipe may be tuned
all     the 57 games, for a recipe that is frozen

Each game gets `python main.py --dueling` with sticky actions and any FLAGs, on one core, and its
last weights then play whole games. Each result is recorded at once, and the same command goes on
with the rest, so it can move between machines. Other FLAGs have a results file of their own.
"""

import argparse
import functools
import math
import statistics
from typing import Any

from agent.envs import ids
from agent.runs.naming import list_in_name
from benchmarks.common import ROOT, earlier_results, record_by_seed, run
from main import parse_flags
from utils.report.reference_scores import SUITES, human_normalized
from utils.run_folder.layout import RunFolder
from utils.system import provenance
from utils.utility import Utility

TUNING = (
    "pong", "breakout", "ms_pacman", "qbert", "seaquest", "name_this_game", "phoenix", "frostbite"
)  # fmt: skip
# The games, the seed, and the episodes of an evaluation.
PLANS = {"tuning": (TUNING, 1, 10), "all": (SUITES["atari57"], 11, 30)}


def trial(name: str, flags: list[str], episodes: int, game: str, seed: int) -> dict[str, Any]:
    folder = ROOT / "data" / name / f"{game}-seed{seed}"
    usual = f"--env={game} --seed={seed} --dueling --threads=1 --eval_freq=0 --video_freq=0"
    run(*usual.split(), *flags, f"--run_dir={folder}")
    run("--mode=evaluate", f"--episodes={episodes}", f"--run_dir={folder}")
    evaluation = Utility(RunFolder(folder)).read_evaluation()
    return {key: evaluation[key] for key in ("step", "mean", "scores")} | {
        "commit": provenance.commit()
    }


def summarise(name: str, seed: int) -> None:
    results = earlier_results(name)
    means = {game: x[str(seed)]["mean"] for game, x in results.items() if str(seed) in x}
    normalized = {game: human_normalized(game, mean) or 0.0 for game, mean in means.items()}
    for game in sorted(means):
        print(f"| {ids.parse(game).canonical} | {means[game]:,.1f} | {normalized[game]:.2f} |")
    logs = [math.log1p(100 * max(0.0, x)) for x in normalized.values()]
    print(f"{len(means)} games: median {statistics.median(normalized.values()):.2f}")
    print(f"Mean of log(1 + human-normalised percent): {statistics.fmean(logs):.2f}")
    if untuned := [x for game, x in normalized.items() if game not in TUNING]:
        print(f"{len(untuned)} untuned games: median {statistics.median(untuned):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("what", choices=PLANS)
    parser.add_argument("--games", nargs="+", help="only these of the plan's")
    arguments, flags = parser.parse_known_args()
    games, seed, episodes = PLANS[arguments.what]
    name = f"atari-{arguments.what}{list_in_name(parse_flags(flags))}"
    one_game = functools.partial(trial, name, flags, episodes)
    record_by_seed(name, one_game, arguments.games or games, [seed])
    summarise(name, seed)


if __name__ == "__main__":
    main()
