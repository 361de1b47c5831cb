"""What each part of the default recipe is worth: python -m benchmarks.ablation

Each run is `--double --dueling` on a short budget, with one part taken out and nothing retuned.
Its last weights play 10 games at epsilon 0.01. The same command continues after a stop.
"""

import contextlib
import io
import tempfile
from typing import Any

import qarcade
from benchmarks.common import record_by_seed

SEEDS, STEPS = (1,), 100_000
GAMES: dict[str, dict[str, Any]] = {"Pong": {"sticky": 0.0}, "Breakout": {}, "Boxing": {}}
WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "pooling": {"pooled_filters": 0},
    "histogram": {"head": "scalar"},
    "soap": {"optimizer": "adam"},
    "lag": {"actor_lag": False},
    "lambda": {"q_lambda": 0.0},
}


def short_run(**flags: Any) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        run = qarcade.train(run_dir=folder, threads=1, eval_freq=0, video_freq=0, **flags)
        evaluation = qarcade.evaluate(run, episodes=10, eval_epsilon=0.01, eval_max_frames=18_000)
    return {"mean": round(evaluation["mean"], 1)}


def trial(case: str, seed: int) -> dict[str, float]:
    game, part = case.split(" without ")
    flags = GAMES[game] | WITHOUT[part]
    return short_run(env=game, seed=seed, steps=STEPS, double=True, dueling=True, **flags)


def main() -> None:
    cases = [f"{game} without {part}" for game in GAMES for part in WITHOUT]
    record_by_seed("ablation", trial, cases, SEEDS)


if __name__ == "__main__":
    main()
