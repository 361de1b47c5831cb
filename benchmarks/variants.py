"""Every variant on CartPole-v1 and Acrobot-v1: python -m benchmarks.variants [VARIANT ...]

Each run uses the classic preset with the variant's flags and stops early once ten games of
evaluation reach STOP_AT. Its best checkpoint is then scored on 30 other games. Naming
variants replaces only their results.
"""

import contextlib
import io
import itertools
import multiprocessing
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import qarcade
from benchmarks.common import RESULTS, record
from utils.system import files, machine

STOP_AT = {"CartPole-v1": 495.0, "Acrobot-v1": -88.0}
SEEDS = (1, 2, 3)
VARIANTS: dict[str, dict[str, Any]] = {
    "dqn": {},
    "double": {"double": True},
    "dueling": {"dueling": True},
    "per": {"per": True},
    "soft target": {"target_tau": 0.05, "target_update_freq": 16},
    "c51": {"head": "c51"},
    "qr": {"head": "qr"},
    "iqn": {"head": "iqn"},
    "noisy": {"noisy": True},
    "munchausen": {"munchausen": True},
    "rainbow": {"double": True, "dueling": True, "per": True, "noisy": True, "head": "c51"},
    "sarsa": {"algorithm": "sarsa"},
    "pqn": {"algorithm": "pqn"},
    "sarsa 1-step": {"algorithm": "sarsa", "n_step": 1, "rollout_steps": 4, "rollout_epochs": 2},
}
# Where the preset alone misses the goal.
TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("noisy", "CartPole-v1"): {"n_step": 20, "init": "he", "steps": 200_000},
    ("iqn", "CartPole-v1"): {"steps": 200_000},
}


def trial(variant: str, env: str, seed: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        flags: dict[str, Any] = dict(
            env=env, seed=seed, target_score=STOP_AT[env], eval_episodes=10, video_freq=0
        )
        tuned = TUNED.get((variant, env), {})
        run = qarcade.train(run_dir=folder, **flags, **VARIANTS[variant], **tuned)
        evaluation = qarcade.evaluate(run, checkpoint="best", eval_seed=1000)
    print(variant, env, seed, evaluation["mean"], evaluation["step"], file=sys.stderr)
    return round(evaluation["mean"], 1), evaluation["step"]


def main() -> None:
    names = sys.argv[1:] or list(VARIANTS)
    earlier = RESULTS / "variants.json"
    results: dict[str, Any] = files.read_json(earlier) if earlier.exists() else {"seeds": SEEDS}
    with ProcessPoolExecutor(machine.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        trials = {
            (variant, env): [pool.submit(trial, variant, env, seed) for seed in SEEDS]
            for variant, env in itertools.product(names, STOP_AT)
        }
        for (variant, env), futures in trials.items():
            scores, steps = zip(*(future.result() for future in futures), strict=True)
            row = {"median": statistics.median(scores), "scores": scores, "steps": steps}
            results.setdefault(variant, {})[env] = row
            record("variants", results)


if __name__ == "__main__":
    main()
