"""A run that is killed 50 times beside an undisturbed one, and memory estimates beside real peaks.

The killed run is Breakout with sticky actions, the default recipe, priorities and evaluations, and
its replay wraps several times. Every other kill is aimed at a save; the rest fall at random.

Each memory case is a short run, with a save and the diagnostics, whose replay is small enough to
fill.
"""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

import main
from agent.runs.new_settings import new_settings
from agent.training.footprint import memory_bytes
from benchmarks.common import command, run
from benchmarks.runner import Benchmark, Result
from utils.checkpoints.train_checkpoints import TrainCheckpoints
from utils.logs.csv_log import read_rows
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status
from utils.system import files

KILLS = 50
FLAGS = (
    "--env=ALE/Breakout-v5", "--double", "--dueling", "--per", "--num_envs=4",
    "--replay_size=1000", "--learning_starts=200", "--batch_size=32", "--train_freq=8",
    "--target_update_freq=64", "--lr_steps=5000", "--per_beta_steps=5000", "--eval_freq=1000",
    "--eval_episodes=1", "--eval_max_frames=400", "--video_freq=10",
)  # fmt: skip
SHORT = (
    "--num_envs=16 --replay_size=1100 --learning_starts=1056 --steps=1152 --train_freq=32 "
    "--target_update_freq=32 --eval_freq=0 --video_freq=0 --diagnostics_freq=1152 --env_workers=0"
)
MEMORY = {
    "memory-fast": "--double --dueling",
    "memory-large-frames": "--frame_size=512",
    "memory-iqn": "--preset=nature --batch_size=1024 --head=iqn --iqn_samples=64",
    "memory-rainbow": "--preset=rainbow --network=der --batch_size=1024",
    "memory-sac": "--env=Pendulum-v1 --layers=2048,2048 --batch_size=1024",
}


def is_saving(folder: RunFolder) -> bool:
    places = (folder.train_dir, folder.train_dir / "replay", folder.play_dir)
    return any(name.endswith(files.PARTIAL) for place in places for name in files.names_in(place))


def kill_once(folder: RunFolder, rng: random.Random, aim_at_save: bool) -> bool:
    """Returns whether the kill left a half-written save."""
    flags = *FLAGS, f"--run_dir={folder.root}", "--checkpoint_steps=100", "--steps=100k"
    saved_step = read_status(folder).get("saved_step", 0)
    with subprocess.Popen(command(*flags), stdout=subprocess.DEVNULL) as process:
        if aim_at_save or rng.random() < 0.8:  # The others die while starting up.
            while read_status(folder).get("saved_step", 0) <= saved_step and process.poll() is None:
                time.sleep(0.02)
            time.sleep(rng.uniform(0, 0.6))
        else:
            time.sleep(rng.uniform(0, 8))
        while aim_at_save and not is_saving(folder) and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.005))
        if process.poll() is not None:
            raise SystemExit(f"the trainer ended by itself, with status {process.returncode}")
        process.kill()
    return is_saving(folder)


def outcome(folder: RunFolder) -> dict[str, object]:
    checkpoint = TrainCheckpoints(folder.train_dir).load()
    assert checkpoint
    columns = ("step", "episode", "score", "length", "total_loss")
    return {
        "variables": checkpoint.weights,
        "games": [[row[name] for name in columns] for row in read_rows(folder.log_file)],
        "evaluations": read_rows(folder.evaluations_file),
    }


def kills(seed: int) -> Result:
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as root:
        killed, straight = RunFolder(Path(root, "killed")), RunFolder(Path(root, "straight"))
        inside = sum(kill_once(killed, rng, aim_at_save=bool(i % 2)) for i in range(KILLS))
        steps = read_status(killed)["step"] + 1000
        for folder in (killed, straight):
            run(*FLAGS, f"--run_dir={folder.root}", f"--steps={steps}")
        ours, theirs = outcome(killed), outcome(straight)
    equal = {f"equal_{name}": ours[name] == theirs[name] for name in ours}
    return {"kills": KILLS, "inside_a_save": inside, "steps": steps} | equal


def memory(case: str) -> Result:
    flags = f"{SHORT} {MEMORY[case]}".split()
    with tempfile.TemporaryDirectory() as root:
        process = subprocess.Popen(command(*flags, f"--run_dir={root}"), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{flags} failed")
    estimate = memory_bytes(*new_settings(main.parse_flags(flags)))
    peak = usage.ru_maxrss * 1024  # Linux counts it in kibibytes.
    return {"estimate_gb": round(estimate / 1e9, 2), "peak_gb": round(peak / 1e9, 2)}


def trial(case: str, seed: int) -> Result:
    return kills(seed) if case == "kills" else memory(case)


BENCHMARK = Benchmark(trial, ["kills", *MEMORY], [0])
