"""A2C and PPO beside Stable-Baselines3's: python -m benchmarks.versus_sb3 losses|speed

losses  both libraries get the same weights and one batch of Pong
speed   both train PPO on Pong with the zoo's settings, taking turns of one rollout
"""

import functools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, earlier_results, matrix_product_gflops, record
from benchmarks.equal_work import Contender, peers_python, take_turns
from benchmarks.our_dqn import make_loop

PEER = ROOT / "benchmarks/sb3_actor_critics.py"
TURNS, ROLLOUT = 5, 1024
# Theirs for each of ours. They log minus the entropy, and A2C has only the first three.
NAMES = {
    "policy_loss": ("policy_loss", "policy_gradient_loss"), "value_loss": ("value_loss",),
    "entropy": ("entropy_loss",), "kl": ("approx_kl",), "clip_share": ("clip_fraction",),
    "loss": ("loss",),
}  # fmt: skip


def losses(algorithm: str) -> dict[str, Any]:
    """After a rollout's updates, so that the policy has moved and some ratios are clipped."""
    flags = dict(preset=algorithm, num_envs=4, rollout_steps=64, batch_size=256, env_workers=0)
    loop = make_loop(flags | dict(learning_rate=1e-3, ppo_clip=0.05))
    while not (feed := loop.algorithm.updater.last_feed):
        loop.run_round()
    model = loop.algorithm.model
    wanted = model.objective.measures | {"loss": model.objective.loss}
    with loop.algorithm.context.session.graph.as_default():
        ours, weights = loop.algorithm.context.session.run([wanted, model.online.variables], feed)
    batch = {tensor.op.name.removeprefix("batch/"): value for tensor, value in feed.items()}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "batch.npz"), **weights, **batch)
        output = subprocess.check_output([peers_python(), PEER, "losses", algorithm, path])
    theirs = json.loads(output.splitlines()[-1])
    theirs["entropy_loss"] *= -1
    return {
        name: {"qarcade": float(ours[name]), "sb3": theirs[other]}
        for name, others in NAMES.items()
        for other in others
        if other in theirs
    }


def speed() -> dict[str, Any]:
    contenders = {
        "qarcade": Contender(sys.executable, "-m", "benchmarks.our_dqn", '{"preset": "ppo"}'),
        "sb3": Contender(peers_python(), PEER, "speed"),
        "sb3 with processes": Contender(peers_python(), PEER, "speed", "processes"),
    }
    turns = take_turns({k: functools.partial(c, ROLLOUT) for k, c in contenders.items()}, TURNS)
    for contender in contenders.values():
        contender.process.communicate()
    medians = {name: statistics.median(speeds) for name, speeds in turns.items()}
    best = max(medians.keys() - {"qarcade"}, key=medians.__getitem__)
    ratio = round(float(np.median(np.divide(turns["qarcade"], turns[best]))), 2)
    results = {"steps_per_second": medians, "ratio": ratio, "gflops": matrix_product_gflops()}
    return results | {"turns": turns}


if __name__ == "__main__":
    found = speed() if sys.argv[1] == "speed" else {name: losses(name) for name in ("a2c", "ppo")}
    record("versus-sb3", earlier_results("versus-sb3") | {sys.argv[1]: found})
