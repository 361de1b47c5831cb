"""Other packages' envs as a new user meets them: install, train, evaluate, and make a video.

qarcade and each package are installed by pip into one new environment, and every step is the
`qarcade` command, with no flag but those below. Random play and the agent each play 30 episodes.
"""

import subprocess
import time

import av
import filelock

from benchmarks import scores
from benchmarks.common import DATA, ROOT, python_with
from benchmarks.runner import Benchmark, Result
from utils.system import files

# The package, and the flags.
CASES = {
    "highway": ("highway-env", "--env=highway_env:highway-fast-v0 --steps=10k"),
    "ViZDoom": ("vizdoom", "--env=vizdoom.gymnasium_wrapper:VizdoomBasic-v1 --steps=20k"),
    "FlappyBird": (
        "flappy-bird-gymnasium",
        '--env=flappy_bird_gymnasium:FlappyBird-v0 --env_kwargs={"use_lidar":false} --steps=100k',
    ),
}


def trial(case: str, seed: int) -> Result:
    package, flags = CASES[case]
    with filelock.FileLock(DATA / "third_party.lock"):
        program = python_with("third_party", ROOT, package).with_name("qarcade")
    folder = scores.folder_of("third_party", case, seed)
    folder.mkdir(parents=True, exist_ok=True)  # ViZDoom writes into the working folder.

    def qarcade(*words: str) -> float:
        start = time.monotonic()
        subprocess.run([program, "--run_dir=run", *words], cwd=folder, check=True)
        return time.monotonic() - start

    seconds = qarcade(*flags.split(), f"--seed={seed}", "--restart")
    qarcade("--mode=evaluate", "--episodes=30", "--eval_epsilon=1", "--out=random.json")
    qarcade("--mode=evaluate", "--episodes=30", "--out=agent.json")
    qarcade("--mode=play", "--episodes=1", "--out=videos")
    random, agent = (files.read_json(folder / f"{name}.json") for name in ("random", "agent"))
    with av.open(str(max((folder / "videos").glob("*.mp4")))) as video:
        frames = sum(1 for _ in video.decode(video=0))
    return {
        "random": round(random["mean"], 1), "mean": round(agent["mean"], 1), "steps": agent["step"],
        "minutes": round(seconds / 60, 1), "video_frames": frames,
    }  # fmt: skip


BENCHMARK = Benchmark(trial, list(CASES), [11])
