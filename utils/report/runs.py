"""What the report needs from each run folder, whether it is finished, live or broken."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from settings import Settings, UsageError
from utils.cli import console
from utils.logs.game_records import RECENT_GAMES
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_search import run_folders
from utils.system import files
from utils.utility import Utility


@dataclass(frozen=True)
class Recipe:
    """What a run's settings mean, which only the agent can say."""

    in_use: dict[str, object]  # The learning settings that its variant uses, but for env and seed.
    departures: dict[str, object]  # Those of them that differ from its preset.
    rom: str  # Empty outside Atari.


Explain = Callable[[Settings], Recipe]


@dataclass(frozen=True)
class Run:
    name: str  # Its path below the data folder.
    settings: Settings
    recipe: Recipe
    state: str
    step: int
    steps: np.ndarray  # These three have one entry for each training game.
    seconds: np.ndarray
    scores: np.ndarray
    final_score: float | None
    scored_step: int
    protocol: str  # How the final score was measured.
    video: Path | None


def read_runs(
    root: Path, explain: Explain, only: Iterable[RunFolder] | None = None
) -> tuple[list[Run], list[tuple[str, str]]]:
    """The runs, and (name, what is wrong) for each that is left out, live or incomplete."""
    runs, notes = [], []
    for folder in run_folders(root) if only is None else only:
        name = folder.root.relative_to(root).as_posix() if folder.root != root else root.name
        problems: list[str] = []
        try:
            runs.append(_read_run(name, folder, explain, problems))
        except (UsageError, OSError) as error:
            problems.append(f"left out: {error}")
        notes += [(name, problem) for problem in problems]
    return runs, notes


def _read_run(name: str, folder: RunFolder, explain: Explain, problems: list[str]) -> Run:
    utility = Utility(folder)
    settings, status = utility.read_record().settings, utility.read_status()
    recipe = explain(settings)
    rows = utility.game_log(()).rows()
    games = np.array([game for row in rows if (game := _game(row))]).reshape(-1, 3)
    steps, seconds, scores = games[games[:, 0].argsort(kind="stable")].T
    state, step = status.get("state", "unknown"), status.get("step", int(steps.max(initial=0)))
    if len(games) < len(rows):
        problems.append(f"{len(rows) - len(games)} rows of log.csv are unreadable")
    if not len(games):
        problems.append("no finished training game")
    if state == "running":
        problems.append(
            f"running, or killed; last seen at step {step:,} on {status['updated'][:16]}"
        )
    elif state != "finished":
        problems.append(f"{state} at step {step:,} {status.get('error', '')}".strip())

    final = float(scores[-RECENT_GAMES:].mean()) if len(games) else None
    scored = final, step, f"last {RECENT_GAMES} training games"
    if folder.evaluation_file.exists():
        try:
            scored = _evaluated(utility.read_evaluation())
        except (
            UsageError,
            OSError,
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ):
            problems.append("evaluation.json is damaged, so training games give its score")
    if scored[1] != step:
        problems.append(f"evaluated at step {scored[1]:,}, but trained to {step:,}")
    return Run(name, settings, recipe, state, step, steps, seconds, scores, *scored, _video(folder))


def _game(row: dict[str, Any]) -> list[float] | None:
    try:
        values = [float(row[column]) for column in ("step", "seconds", "score")]
    except (KeyError, TypeError, ValueError):
        return None
    return values if all(map(math.isfinite, values)) else None


def _evaluated(evaluation: dict[str, Any]) -> tuple[float, int, str]:
    # The env's spelling acts only through the skip and stickiness; the seed picks the sample.
    rules = sorted(
        item for item in evaluation["protocol"].items() if item[0] not in ("env", "seed")
    )
    protocol = console.listing(dict(rules))
    if not math.isfinite(mean := float(evaluation["mean"])):
        raise ValueError(mean)
    return (
        mean,
        int(evaluation["step"]),
        f"{len(evaluation['scores'])} evaluation games: {protocol}",
    )


def _video(folder: RunFolder) -> Path | None:
    """From the latest step; of those the first game, not the best."""
    for videos in (folder.playing_videos, folder.training_videos):
        names = [name for name in files.names_in(videos) if name.endswith(".mp4")]
        if names := [name for name in names if not (videos / name).is_symlink()]:
            return videos / max(names, key=lambda name: name.split("-")[:2])
    return None
