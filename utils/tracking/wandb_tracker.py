"""--track=wandb. W&B's own variables, such as WANDB_PROJECT and WANDB_MODE, say where."""

import itertools
import os
from pathlib import Path
from typing import Any

import wandb
from wandb.sdk import wandb_setup
from wandb.sdk.lib import wbauth

from settings import UsageError
from utils.tracking.base import PROJECT, Point, Tracker, display_name


class WandbTracker(Tracker):
    @staticmethod
    def check_login() -> None:
        """Looks for credentials as `wandb.init` will. The public `wandb.login` is no use for this,
        since it contacts the server, and training must start without one."""
        try:
            settings = wandb_setup.singleton().settings
            if (_mode() or settings.mode) in ("offline", "dryrun", "disabled"):
                return
            found = wbauth.authenticate_session(
                host=settings.base_url, source=PROJECT, prompt=False, update_session=False
            )
        except (wandb.Error, ValueError) as error:
            raise UsageError(f"--track=wandb cannot use W&B's settings: {error}") from None
        if not found:
            raise UsageError(
                "--track=wandb needs a login: run `wandb login`, or set WANDB_API_KEY or "
                "WANDB_MODE=offline; or give --track=none"
            )

    def __init__(self, run: dict[str, Any]) -> None:
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", PROJECT),
            id=run["id"],
            resume="allow",
            mode=_mode(),
            name=display_name(run),
            config=run["settings"] | {"provenance": run["provenance"]},
            allow_val_change=True,
            reinit="create_new",
            settings=wandb.Settings(console="off", quiet=True),
        )
        # W&B's own step may never go back, as ours does when a killed run resumes.
        self._run.define_metric("*", step_metric="step")

    def log_points(self, points: list[Point]) -> None:
        for step, same in itertools.groupby(points, key=lambda point: point.step):
            self._run.log({point.curve: point.value for point in same} | {"step": step})

    def log_video(self, step: int, path: Path) -> None:
        self._run.log({"video": wandb.Video(str(path), format="mp4"), "step": step})

    def close(self, state: str) -> None:
        self._run.finish(exit_code=int(state == "failed"))


def _mode() -> Any:
    """W&B reads its variables only once, and a notebook may set this one after a refusal."""
    return os.environ.get("WANDB_MODE") or None
