"""The README's pictures and the shipped agent: python -m benchmarks.showcase [RUN]

The curves are those that `benchmarks.scores pong` has recorded. RUN, a finished and evaluated run
of Pong, becomes the shipped agent and the clip.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import qarcade
from benchmarks.common import earlier_results
from benchmarks.figures import IMAGES, save_figure
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.media.gif import GifWriter
from utils.media.video import enlarge
from utils.run_folder.layout import PRETRAINED, RunFolder
from utils.system import files

CLIP_STEPS = 300


def curves() -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, run in earlier_results("pong")["runs"].items():
        scores = run["training_score_by_tenth"]
        steps = (np.arange(len(scores)) + 0.5) * run["steps"] / len(scores)
        axes.plot(steps, scores, "o-", label=name.rpartition("-")[2].replace("seed", "seed "))
    axes.set(xlabel="agent steps", ylabel="training score", ylim=(-22, 22), xlim=(0, None))
    axes.set_title("The default command on Pong")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    save_figure(figure, "pong-curve")


def clip(run: RunFolder) -> None:
    policy = qarcade.load_policy(run.root)
    env, gif = policy.make_env(), GifWriter(IMAGES, policy.spec.steps_per_second)
    state, _ = env.reset(seed=0)
    for _ in range(CLIP_STEPS):
        state = env.step(policy(state))[0]
        gif.add(enlarge(np.asarray(env.render()), 420))
    (IMAGES / "pong.gif").unlink(missing_ok=True)
    gif.finish("pong")


def ship(run: RunFolder) -> None:
    shutil.rmtree(PRETRAINED, ignore_errors=True)
    shipped = RunFolder(PRETRAINED)
    PlayCheckpoints(shipped.play_dir).save(*PlayCheckpoints(run.play_dir).load("latest"))
    files.write_atomically(shipped.settings_file, run.settings_file.read_bytes())
    files.write_atomically(shipped.evaluation_file, run.evaluation_file.read_bytes())


if __name__ == "__main__":
    curves()
    for path in sys.argv[1:2]:
        clip(RunFolder(Path(path)))
        ship(RunFolder(Path(path)))
