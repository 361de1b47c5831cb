"""Beside Stable-Baselines3's SAC and PPO: python -m benchmarks.control_versus_sb3 losses|speed

losses  both libraries get the same weights, one batch of Hopper and, for SAC, the same noise
speed   both train SAC on Pendulum with the paper's settings and one thread, in short turns
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, earlier_results, record
from benchmarks.equal_work import Contender, peers_python, take_turns
from benchmarks.our_dqn import make_loop
from utils.system.tensorflow_loader import tf, v1

PEER = ROOT / "benchmarks/sb3_control.py"
TURNS = 9
FLAGS: dict[str, dict[str, Any]] = {
    "sac": dict(preset="sac", learning_starts=300),
    "ppo": dict(
        preset="ppo", layers="64:tanh", split_streams=True, normalize=False, num_envs=4,
        rollout_steps=64, learning_rate=1e-2, ppo_clip=0.05,
    ),
}  # fmt: skip
# Theirs for each of ours.
NAMES = {
    "sac": dict(loss="critic_loss", policy_loss="actor_loss", temperature_loss="ent_coef_loss"),
    "ppo": dict(
        loss="loss", policy_loss="policy_gradient_loss", value_loss="value_loss",
        entropy="entropy", kl="approx_kl", clip_share="clip_fraction",
    ),
}  # fmt: skip


def losses(algorithm: str) -> dict[str, Any]:
    """After some updates, so that the targets lag, alpha has moved and some ratios are clipped."""
    loop = make_loop(FLAGS[algorithm] | {"env": "Hopper-v5"})
    while loop.step < 400:
        loop.run_round()
    model, session = loop.algorithm.model, loop.algorithm.context.session
    feed = loop.algorithm.updater.last_feed or {}
    batch = {tensor.op.name.removeprefix("batch/"): value for tensor, value in feed.items()}
    wanted = model.objectives[-1].measures | {"loss": model.objective.loss}
    with session.graph.as_default():
        given = {variable.op.name: variable for variable in v1.trainable_variables()}
        for name in ("actions", "next_actions"):
            key = model.noise.key(name)
            given[f"{name}_noise"] = tf.random.stateless_normal(batch["actions"].shape, key)
        ours, given = session.run([wanted, given], feed)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "batch.npz"), **given, **batch)
        output = subprocess.check_output([peers_python(), PEER, algorithm, path])
    theirs = json.loads(output.splitlines()[-1])
    return {a: {"qarcade": float(ours[a]), "sb3": theirs[b]} for a, b in NAMES[algorithm].items()}


def speed() -> dict[str, Any]:
    flags = json.dumps(dict(env="Pendulum-v1", preset="sac", learning_starts=32))
    contenders = {
        "qarcade": Contender(sys.executable, "-m", "benchmarks.our_dqn", flags),
        "sb3": Contender(peers_python(), PEER, "speed", "1"),
    }
    turns = take_turns(dict(contenders), TURNS)
    for contender in contenders.values():
        contender.process.communicate()
    medians = {name: statistics.median(speeds) for name, speeds in turns.items()}
    ratio = round(float(np.median(np.divide(turns["qarcade"], turns["sb3"]))), 2)
    return {"steps_per_second": medians, "ratio": ratio, "turns": turns}


if __name__ == "__main__":
    found = speed() if sys.argv[1] == "speed" else {name: losses(name) for name in FLAGS}
    record("control-versus-sb3", earlier_results("control-versus-sb3") | {sys.argv[1]: found})
