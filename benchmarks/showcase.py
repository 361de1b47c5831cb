"""The README's curve and clip, and the shipped agent: python -m benchmarks.showcase RUN

RUN is a finished run of the default command.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import qarcade
from benchmarks.figures import IMAGES, save_figure
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.logs.csv_log import read_rows
from utils.media.gif import GifWriter
from utils.media.video import enlarge
from utils.run_folder.layout import PRETRAINED, RunFolder
from utils.system import files

CLIP_STEPS = 300


def curve(run: RunFolder) -> None:
    rows = read_rows(run.log_file)
    steps, scores, averages, seconds = (
        [float(row[name]) for row in rows] for name in ("step", "score", "average_score", "seconds")
    )
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, scores, ".", alpha=0.5, label="training game")
    axes.plot(steps, averages, label="mean of the last 20")
    axes.set(xlabel="agent steps", ylabel="score", ylim=(-22, 22), xlim=(0, None))
    axes.set_title(f"Pong in {seconds[-1] / 60:.0f} minutes on two CPU cores")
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
    for make in (curve, clip, ship):
        make(RunFolder(Path(sys.argv[1])))
