"""`python main.py --dueling` on the 57 Atari games, with sticky actions and no per-game setting.

A game trains for 400k steps on one core, and its last weights play 30 whole games. The recipe may
be tuned only on the eight games of TUNING, and on another seed, as in

    python -m benchmarks atari pong breakout --seeds 1 --flags="--discount=0.99"

GAME-2M extends a tuning game's run to 2M steps.
"""

import math
import resource
import statistics

from benchmarks import scores
from benchmarks.runner import Benchmark, Result, Results
from utils.report.reference_scores import SUITES, human_normalized

GAMES = SUITES["atari57"]
TUNING = (
    "pong", "breakout", "ms_pacman", "qbert", "seaquest", "name_this_game", "phoenix", "frostbite"
)  # fmt: skip


def trial(case: str, seed: int) -> Result:
    game, _, longer = case.partition("-")
    result = scores.train_and_score(
        scores.folder_of("atari", game, seed), env=game, dueling=True, seed=seed,
        steps=2_000_000 if longer else 400_000,
    )  # fmt: skip
    return result | {"peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)}


def show(results: Results) -> None:
    scores.show_means(results)
    means = {game: mean for game, mean in scores.means(results).items() if game in GAMES}
    normalized = {game: human_normalized(game, mean) or 0.0 for game, mean in means.items()}
    untuned = [x for game, x in normalized.items() if game not in TUNING]
    for name, values in (("games", [*normalized.values()]), ("untuned games", untuned)):
        if values:
            print(f"{len(values)} {name}: median human-normalised {statistics.median(values):.2f}")
    if logs := [math.log1p(100 * max(0.0, x)) for game, x in normalized.items() if game in TUNING]:
        print(f"{len(logs)} tuning games: mean log(1 + percent) {statistics.fmean(logs):.2f}")


BENCHMARK = Benchmark(trial, [*GAMES, *(f"{game}-2M" for game in TUNING)], [11], show=show)
