"""--track=wandb. W&B's own variables, such as WANDB_PROJECT and WANDB_MODE, say where."""

import itertools
import os
from pathlib import Path
from typing import Any

import wandb

from utils.tracking.base import PROJECT, Point, Tracker, display_name


class WandbTracker(Tracker):
    def __init__(self, run: dict[str, Any]) -> None:
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", PROJECT),
            id=run["id"],
            resume="allow",
            name=display_name(run),
            config=run["settings"] | {"provenance": run["provenance"]},
            allow_val_change=True,
            reinit="create_new",
            settings=wandb.Settings(console="off", quiet=True),
        )
        # W&B's own step may never go back, as ours does when a killed run resumes.
        self._run.define_metric("*", step_metric="step")

    def log_points(self, points: list[Point]) -> None:
        for step, same in itertools.groupby(points, key=lambda point: point[1]):
            self._run.log({name: value for name, _, value in same} | {"step": step})

    def log_video(self, step: int, path: Path) -> None:
        self._run.log({"video": wandb.Video(str(path), format="mp4"), "step": step})

    def close(self, state: str) -> None:
        self._run.finish(exit_code=int(state == "failed"))
