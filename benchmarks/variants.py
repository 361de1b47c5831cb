"""Every variant on CartPole-v1: python -m benchmarks.variants

Each run uses the classic preset with the variant's flags and stops early once 30 games of
evaluation average 500; ten would pass a third of the agents that drop one game in ten. Its best
checkpoint is then scored on 30 other games. The same command continues after a stop.
"""

import contextlib
import io
import tempfile
from typing import Any

import qarcade
from benchmarks.common import record_by_seed

SEEDS = (11, 12, 13, 14, 15)
VARIANTS: dict[str, dict[str, Any]] = {
    "dqn": {},
    "double": {"double": True},
    "dueling": {"dueling": True},
    "per": {"per": True},
    "soft target": {"target_tau": 0.05, "target_update_freq": 32},
    "hl_gauss": {"head": "hl_gauss"},
    "c51": {"head": "c51"},
    "qr": {"head": "qr"},
    "iqn": {"head": "iqn"},
    "noisy": {"noisy": True},
    "munchausen": {"munchausen": True},
    "rainbow": {"double": True, "dueling": True, "per": True, "noisy": True, "head": "c51"},
    "sarsa": {"algorithm": "sarsa"},
    "pqn": {"algorithm": "pqn"},
}


def trial(variant: str, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        flags: dict[str, Any] = dict(seed=seed, target_score=500, eval_episodes=30, video_freq=0)
        run = qarcade.train(env="CartPole-v1", run_dir=folder, **flags, **VARIANTS[variant])
        evaluation = qarcade.evaluate(run, checkpoint="best", eval_seed=1000)
    return {"mean": round(evaluation["mean"], 1), "steps": evaluation["step"]}


def main() -> None:
    record_by_seed("variants", trial, VARIANTS, SEEDS)


if __name__ == "__main__":
    main()
