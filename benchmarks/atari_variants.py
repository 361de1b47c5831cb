"""Whether each variant learns under the default recipe: python -m benchmarks.atari_variants

Each is a short run of Breakout with one flag, scored as the ablation's are. The same command
continues after a stop.
"""

from typing import Any

from benchmarks.ablation import short_run
from benchmarks.common import record_by_seed

SEEDS, STEPS = (11,), 50_000
VARIANTS: dict[str, dict[str, Any]] = {
    "iqn": {"head": "iqn"},
    "sarsa": {"algorithm": "sarsa"},
    "pqn": {"algorithm": "pqn"},
    "dqn": {},
    "per": {"per": True},
    "n_step": {"n_step": 3},
    "c51": {"head": "c51"},
    "qr": {"head": "qr"},
    "noisy": {"noisy": True},
    "munchausen": {"munchausen": True},
}


def trial(variant: str, seed: int) -> dict[str, float]:
    return short_run(env="Breakout", seed=seed, steps=STEPS, **VARIANTS[variant])


def main() -> None:
    record_by_seed("atari-variants", trial, VARIANTS, SEEDS)


if __name__ == "__main__":
    main()
