"""Our losses beside Stable-Baselines3's, from the same weights, batch and noise.

The batch is taken after some updates, so that targets lag, the temperature has moved and some of
PPO's ratios are clipped. The result is each pair of values, and their largest relative difference.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from agent.algorithms.sac import SAC
from benchmarks.common import sb3
from benchmarks.contender import make_loop
from benchmarks.runner import Benchmark, Result
from utils.system.tensorflow_loader import tf, v1

_ROLLOUT: dict[str, Any] = dict(num_envs=4, rollout_steps=64, ppo_clip=0.05, env_workers=0)
CASES: dict[str, dict[str, Any]] = {
    "atari-a2c": _ROLLOUT | dict(preset="a2c", learning_rate=1e-3),
    "atari-ppo": _ROLLOUT | dict(preset="ppo", learning_rate=1e-3),
    "control-sac": dict(env="Hopper-v5", preset="sac", learning_starts=300),
    "control-ppo": _ROLLOUT | dict(
        env="Hopper-v5", preset="ppo", layers="64:tanh", split_streams=True, normalize=False,
        learning_rate=1e-2,
    ),
}  # fmt: skip
# Theirs for each of ours.
_PPO = dict(
    loss="loss", policy_loss="policy_gradient_loss", value_loss="value_loss", entropy="entropy",
    kl="approx_kl", clip_share="clip_fraction",
)  # fmt: skip
NAMES = {
    "a2c": dict(policy_loss="policy_loss", value_loss="value_loss", entropy="entropy"),
    "ppo": _PPO,
    "sac": dict(loss="critic_loss", policy_loss="actor_loss", temperature_loss="ent_coef_loss"),
}


def trial(case: str, seed: int) -> Result:
    (task, algorithm), loop = case.split("-"), make_loop(CASES[case] | {"seed": seed})
    while loop.step < 400:
        loop.run_round()
    model, session = loop.algorithm.model, loop.algorithm.context.session
    feed = loop.algorithm.updater.last_feed or {}
    batch = {tensor.op.name.removeprefix("batch/"): value for tensor, value in feed.items()}
    if isinstance(loop.algorithm, SAC):  # The last feed is the critics', which lacks this.
        feed |= model.feed({"target_entropy": loop.algorithm.target_entropy(loop.step)})
    wanted = model.objectives[-1].measures | {"loss": model.objective.loss}
    with session.graph.as_default():
        given = {variable.op.name: variable for variable in v1.trainable_variables()}
        for name in ("actions", "next_actions"):
            key = model.noise.key(name)
            given[f"{name}_noise"] = tf.random.stateless_normal(batch["actions"].shape, key)
        ours, given = session.run([wanted, given], feed)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "batch.npz"), **given, **batch)
        output = subprocess.check_output(sb3(f"{task}_losses", algorithm, path))
    theirs = json.loads(output.splitlines()[-1])
    theirs["entropy"] = -theirs.get("entropy_loss", 0)
    pairs = {a: [float(ours[a]), theirs[b]] for a, b in NAMES[algorithm].items()}
    return pairs | {"difference": max(abs(a - b) / max(abs(b), 1e-9) for a, b in pairs.values())}


BENCHMARK = Benchmark(trial, list(CASES), [0])
