"""The README's pictures: python -m benchmarks.showcase [curves] [clip]

The curves are those of the scoreboard's kept runs. The clip shows each shipped agent's first game.
"""

import contextlib
import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import qarcade
from benchmarks import scoreboard
from benchmarks.figures import IMAGES, save_figure
from utils.media.gif import GifWriter
from utils.report import plots, published

CLIP_GAMES = ("Breakout", "Boxing", "KungFuMaster", "Freeway", "MsPacman")
CLIP_STEPS = range(80, 280)  # Some games open with a tune.
STEPS_A_SECOND = 15


def curves() -> None:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    panels = figure.subplots(2, 5, sharex=True).ravel()
    for axes, (game, runs) in zip(panels, scoreboard.runs_by_game().items(), strict=True):
        ours = {"color": "tab:red", "label": "qarcade"}
        plots.draw_curve(axes, plots.curve(runs, by_time=False), ours)
        for points in published.curves(runs[0].recipe.rom).values():
            steps = [step for step in points if step <= max(scoreboard.DOPAMINE_STEPS)]
            style = {"color": "0.55", "ms": 3, "linewidth": 0.8, "label": "Dopamine's six agents"}
            axes.plot(steps, [points[step] for step in steps], "o-", **style)
        axes.set(title=game, xlim=(0, None))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    lines = panels[0].lines
    figure.legend(handles=[lines[0], lines[-1]], loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("agent steps")
    figure.supylabel("training score")
    save_figure(figure, "scoreboard")


def screens(game: str) -> list[np.ndarray]:
    with contextlib.closing(qarcade.load_policy(qarcade.pretrained(game))) as policy:
        env, seen = policy.make_env(), []
        state, _ = env.reset(seed=0)
        for _ in range(CLIP_STEPS.stop):
            state = env.step(policy(state))[0]
            seen.append(np.asarray(env.render()))
    return seen[CLIP_STEPS.start :]


def clip() -> None:
    gif = GifWriter(IMAGES, STEPS_A_SECOND)
    for row in zip(*map(screens, CLIP_GAMES), strict=True):
        gif.add(np.hstack(row))
    (IMAGES / "games.gif").unlink(missing_ok=True)
    gif.finish("games")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["curves", "clip"]:
        {"curves": curves, "clip": clip}[name]()
