"""Makes the shipped agents, and the README's clip of them.

python -m benchmarks.showcase ship RUN...   each run becomes the shipped agent for its env
python -m benchmarks.showcase clip          each agent's first game. MuJoCo needs OpenGL for it

Weights are rounded to half precision, so that the agents fit in the package. The rounded agent is
then evaluated, and that is the evaluation which it carries.
"""

import contextlib
import re
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

import qarcade
from benchmarks.common import ROOT
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.saver import in_half_precision
from utils.media.gif import GifWriter
from utils.run_folder.layout import SUITE_AGENTS, RunFolder
from utils.run_folder.run_record import RunRecord
from utils.system import files
from utils.system.tensorflow_loader import load_tensorflow

IMAGES = ROOT / "docs" / "images"
CLIP_AGENTS = ("Breakout", "Boxing", "KungFuMaster", "MsPacman", "Walker2d")
PICTURES_A_SECOND, SECONDS, HEIGHT = 15, 10, 210
FIRST_STEP = 80  # Some games open with a tune.


def ship(run: RunFolder) -> None:
    settings = RunRecord.read(run).settings
    load_tensorflow(bool(settings.onednn))
    shipped = RunFolder(SUITE_AGENTS / re.sub(r"^ALE/|-v\d+$", "", settings.env))
    shutil.rmtree(shipped.root, ignore_errors=True)
    step, weights = PlayCheckpoints(run.play_dir).load("latest")
    PlayCheckpoints(shipped.play_dir).save(step, in_half_precision(weights))
    saved = files.read_json(run.settings_file)
    for entry in saved["run"]["provenance"]:
        del entry["command"]  # It names this machine's folders.
    files.write_json(shipped.settings_file, saved)
    evaluation = qarcade.evaluate(shipped.root, episodes=10, out=shipped.evaluation_file)
    print(f"{shipped.root.name}: {evaluation['mean']:,.1f}")


def screens(name: str) -> list[np.ndarray]:
    """At about the env's own speed."""
    with contextlib.closing(qarcade.load_policy(qarcade.pretrained(name))) as policy:
        env, seen = policy.make_env(), []
        period = max(1, int(policy.spec.steps_per_second / PICTURES_A_SECOND) * 3 // 4)
        state, _ = env.reset(seed=0)
        for step in range(FIRST_STEP + period * PICTURES_A_SECOND * SECONDS):
            state = env.step(policy(state))[0]
            if step >= FIRST_STEP and step % period == 0:
                screen = np.asarray(env.render())
                size = screen.shape[1] * HEIGHT // len(screen), HEIGHT
                seen.append(cv2.resize(screen, size, interpolation=cv2.INTER_AREA))
    return seen


def clip() -> None:
    gif = GifWriter(IMAGES, PICTURES_A_SECOND)
    for row in zip(*map(screens, CLIP_AGENTS), strict=True):
        gif.add(np.hstack(row))
    (IMAGES / "games.gif").unlink(missing_ok=True)
    gif.finish("games")


if __name__ == "__main__":
    if sys.argv[1:] == ["clip"]:
        clip()
    elif sys.argv[1:2] == ["ship"]:
        for path in sys.argv[2:]:
            ship(RunFolder(Path(path)))
    else:
        raise SystemExit(__doc__)
