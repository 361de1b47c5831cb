"""What the report needs from each run folder, whether it is finished, live or broken."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from settings import Settings, UsageError
from utils.cli import console
from utils.logs.game_records import RECENT_GAMES
from utils.report import published
from utils.report.recipe import Explain, Recipe
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_search import current_runs, name_within
from utils.system import files
from utils.utility import Utility

_GAME_RULES = (
    "max_frames", "frame_skip", "sticky", "noop_max", "full_action_space", "game_mode", "difficulty"
)  # fmt: skip
_UNTRAINED_SHARE = 0.1  # A training video from this early says nothing of the agent.


class Note(NamedTuple):
    run: str
    kind: str  # broken, unfinished or remark
    text: str


@dataclass(frozen=True)
class Score:
    mean: float
    step: int
    protocol: str  # How it was measured.
    rules: dict[str, Any]  # The part of that which is the game's, and not the agent's.
    cut_off: int  # Games.

    @property
    def why_not_normalized(self) -> str | None:
        return published.why_not_normalized(self.rules, self.cut_off)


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
    final: Score  # Its mean is NaN until a game has ended.
    video: Path | None


def read_runs(
    root: Path, explain: Explain, only: Iterable[RunFolder] | None = None
) -> tuple[list[Run], list[Note]]:
    runs, notes = [], []
    for folder in current_runs(root) if only is None else only:
        name, found = name_within(root, folder), list[tuple[str, str]]()
        try:
            runs.append(_read_run(name, folder, explain, found.append))
        except (UsageError, OSError) as error:
            found.append(("broken", f"left out: {error}"))
        notes += [Note(name, *pair) for pair in found]
    return runs, notes


def _read_run(
    name: str, folder: RunFolder, explain: Explain, note: Callable[[tuple[str, str]], None]
) -> Run:
    utility = Utility(folder)
    settings, status = utility.read_record().settings, utility.read_status()
    recipe = explain(settings)
    rows = utility.game_log(()).rows()
    games = np.array([game for row in rows if (game := _game(row))]).reshape(-1, 3)
    steps, seconds, scores = games[games[:, 0].argsort(kind="stable")].T
    state, step = utility.state(status), status.get("step", int(steps.max(initial=0)))
    if len(games) < len(rows):
        note(("broken", f"{len(rows) - len(games)} rows of log.csv are unreadable"))
    if not len(games):
        note(("remark", "no finished training game"))
    if state not in ("finished", "imported"):
        kind = "unfinished" if state in ("running", "paused") else "broken"
        note((kind, f"{state} at step {step:,} {status.get('error', '')}".strip()))

    rules = {rule: getattr(settings, rule) for rule in _GAME_RULES}
    mean = float(scores[-RECENT_GAMES:].mean()) if len(games) else math.nan
    cut_off = sum(bool(row.get("truncated")) for row in rows[-RECENT_GAMES:])
    final = Score(mean, step, f"last {RECENT_GAMES} training games", rules, cut_off)
    if folder.evaluation_file.exists():
        try:
            final = _evaluated(utility.read_evaluation(), rules)
        except (
            UsageError,
            OSError,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ):
            note(("broken", "evaluation.json is damaged, so training games give its score"))
    if final.step != step:
        note(("remark", f"evaluated at step {final.step:,}, and trained to {step:,}"))
    if recipe.rom and final.why_not_normalized:
        note(("remark", f"no human-normalised score, as {final.why_not_normalized}"))
    return Run(
        name, settings, recipe, state, step, steps, seconds, scores, final, _video(folder, step)
    )


def _game(row: dict[str, Any]) -> list[float] | None:
    try:
        values = [float(row[column]) for column in ("step", "seconds", "score")]
    except (KeyError, TypeError, ValueError):
        return None
    return values if all(map(math.isfinite, values)) else None


def _evaluated(evaluation: dict[str, Any], rules: dict[str, Any]) -> Score:
    # The env's spelling acts only through the skip and stickiness; the seed picks the sample.
    used = {n: x for n, x in sorted(evaluation["protocol"].items()) if n not in ("env", "seed")}
    protocol = f"{len(evaluation['scores'])} evaluation games: {console.listing(used)}"
    if not math.isfinite(mean := float(evaluation["mean"])):
        raise ValueError(mean)
    rules = rules | {name: float(used[name]) for name in rules.keys() & used.keys()}
    rules["max_frames"] = int(rules["max_frames"])
    return Score(
        mean, int(evaluation["step"]), protocol, rules, int(evaluation.get("truncated", 0))
    )


def _video(folder: RunFolder, trained_to: int) -> Path | None:
    """From the latest step: play's before training's, and the first game, not the best."""
    found = []
    for videos in (folder.playing_videos, folder.training_videos):
        for name in files.names_in(videos):
            match = re.fullmatch(r"step-(\d+)-.*\.mp4", name)
            if match and not (videos / name).is_symlink():
                found.append((int(match[1]), videos / name))
    step, newest = max(found, key=lambda pair: pair[0], default=(0, None))
    return newest if step >= _UNTRAINED_SHARE * trained_to else None
