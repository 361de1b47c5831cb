"""Whether this tree trains to the same bytes as the last release, or as the last commit.

Each tree trains a short run of every variant. Then each run of that commit is continued by this
tree, and by its own. The last bits depend on the CPU, so both sides are run here.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import LAST_RELEASE, ROOT, tree_at
from benchmarks.runner import Benchmark, Result

STEPS, MORE_STEPS = 400, 560
QUIET = "--video_freq=0 --eval_freq=200 --eval_episodes=1 --eval_max_frames=60 --nolog_console"
# The tuned values are all spelled out, so that retuning a preset changes none of these runs.
SMALL = (
    "--preset=nature --optimizer=adam --learning_rate=1e-3 --num_envs=4 --learning_starts=60 "
    "--batch_size=8 --replay_size=250 --target_update_freq=48 --epsilon_steps=100 --atoms=5 "
    "--quantiles=4 --rollout_steps=8 --rollout_epochs=2 --max_grad_norm=10 --lr_schedule=linear"
)
GAMES = {
    "pong": "--env=Pong --frame_size=42 --layers=4@6x6/3,4@3x3/2,16 --center_frames "
    "--max_frames=250 --explore_hold=9 --init=he --layer_norm=dense --threads=2 --onednn",
    "cartpole": "--env=CartPole-v1 --layers=16,16 --threads=1 --noonednn",
}
VARIANTS = (
    "--nodouble", "--double", "--dueling", "--per", "--n_step=3", "--head=c51", "--head=qr",
    "--head=iqn", "--noisy", "--munchausen", "--munchausen --double --head=iqn",
    "--algorithm=sarsa --n_step=3", "--algorithm=sarsa --noisy --head=qr --target_tau=0.3",
    "--algorithm=pqn --layer_norm=all",
    "--algorithm=pqn --layer_norm=all --noisy --optimizer=radam",
    "--double --dueling --per --noisy --head=c51", "--optimizer=rmsprop --shared_bias",
    "--block_steps=4 --double --per", "--block_steps=4 --double --actor_lag",
    "--block_steps=4 --munchausen", "--block_steps=4 --head=c51 --advantage_learning=0.5",
    "--algorithm=ppo --recurrent --gae_lambda=0.9 --normalize_advantages --huber_delta=0",
    "--block_steps=4 --optimizer=soap --head=hl_gauss --bins=9 --bin_limit=20 --weight_decay=0.1",
    "--target_tau=0.1 --ema_decay=0.9 --loss_reduction=sum --lr_schedule=exponential",
)  # fmt: skip
# One process trains many runs, as TensorFlow takes longer to load than a run takes.
TRAIN_ALL = "import json, sys, main; sys.exit(any(map(main.main, json.loads(sys.argv[1]))))"


def train(tree: Path, runs: Path, steps: int) -> dict[str, str]:
    """The digest of each run's variables, optimizer slots included, with their names."""
    digests = {}
    for game, flags in GAMES.items():
        folders = {variant: runs / game / str(index) for index, variant in enumerate(VARIANTS)}
        commands = [
            [*f"{SMALL} {QUIET} {flags} {variant} --steps={steps}".split(), f"--run_dir={folder}"]
            for variant, folder in folders.items()
        ]
        script = [sys.executable, "-c", TRAIN_ALL, json.dumps(commands)]
        done = subprocess.run(script, cwd=tree, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{tree}: {done.stderr[-2000:]}")
        for variant, folder in folders.items():
            saved = sorted(folder.glob(f"graphVars/train/*-step-{steps}/model.*"))
            content = b"".join(path.read_bytes() for path in saved)
            assert content, f"{folder} has no checkpoint at step {steps}"
            digests[f"{game} {variant} to {steps}"] = hashlib.sha256(content).hexdigest()[:16]
    return digests


def trial(commit: str, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch, tree_at(commit) as tree:
        their_runs, our_runs, taken_over = (Path(scratch, name) for name in "abc")
        theirs, ours = train(tree, their_runs, STEPS), train(ROOT, our_runs, STEPS)
        shutil.copytree(their_runs, taken_over)
        theirs |= train(tree, their_runs, MORE_STEPS)
        ours |= train(ROOT, taken_over, MORE_STEPS)
    differing = [name for name in theirs if theirs[name] != ours[name]]
    return {"runs": len(theirs), "differing": "; ".join(differing) or "none"}


BENCHMARK = Benchmark(trial, [LAST_RELEASE, "HEAD"], [0])
