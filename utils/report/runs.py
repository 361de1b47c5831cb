"""What the report needs from each run folder, whether it is finished, live or broken."""

import dataclasses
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
from utils.run_folder.run_record import RunRecord
from utils.run_folder.run_search import current_runs, name_within
from utils.system import files
from utils.utility import Utility

_GAME_RULES = (
    "max_frames", "frame_skip", "sticky", "noop_max", "full_action_space", "game_mode", "difficulty"
)  # fmt: skip
_MAKING = ("env_kwargs", "wrappers")
_UNTRAINED_SHARE = 0.1  # A training video from this early says nothing of the agent.
_POOLED_GAMES = 30  # From here on, an evaluation's size follows the length of the agent's games.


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
    shaped: bool = False  # `scores` were logged after the user's wrappers had changed them.
    ended_by_wrappers: bool = False  # Its wrappers have ended a game early in some evaluation.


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
    # What one run has shown of its wrappers holds for all that have the same ones.
    early = {_making(run) for run in runs if run.ended_by_wrappers}
    return [dataclasses.replace(r, ended_by_wrappers=_making(r) in early) for r in runs], notes


def _making(run: Run) -> tuple[str, str, str]:
    return run.settings.env, run.settings.env_kwargs, run.settings.wrappers


def _read_run(
    name: str, folder: RunFolder, explain: Explain, note: Callable[[tuple[str, str]], None]
) -> Run:
    utility = Utility(folder)
    record, status = utility.read_record(), utility.read_status()
    settings, wrapped = record.settings, _has_wrappers(record)
    recipe = explain(record)
    rows = utility.game_log(()).rows()
    # A row with no shaped return beside it has that return as its score.
    own_rows = [row for row in rows if row.get("shaped_return") is not None] if wrapped else rows
    if shaped := bool(rows) and not own_rows:
        note(
            (
                "remark",
                "its training scores are shaped by its wrappers, so they are not compared with "
                "unshaped scores",
            )
        )
    elif len(own_rows) < len(rows):
        note(("remark", f"{len(rows) - len(own_rows):,} episodes with shaped scores are left out"))
        rows = own_rows
    games = np.array([game for row in rows if (game := _game(row))]).reshape(-1, 3)
    steps, seconds, scores = games[games[:, 0].argsort(kind="stable")].T
    state, step = utility.state(status), status.get("step", int(steps.max(initial=0)))
    if len(games) < len(rows):
        note(("broken", f"{len(rows) - len(games)} rows of log.csv are unreadable"))
    if not len(games):
        note(("remark", "no finished training episode"))
    if state not in ("finished", "imported"):
        kind = "unfinished" if state in ("running", "paused") else "broken"
        note((kind, f"{state} at step {step:,} {status.get('error', '')}".strip()))

    rules = {rule: getattr(settings, rule) for rule in _GAME_RULES} | {"shaped": shaped}
    mean = float(scores[-RECENT_GAMES:].mean()) if len(games) else math.nan
    cut_off = sum(bool(row.get("truncated")) for row in rows[-RECENT_GAMES:])
    final = Score(mean, step, f"last {RECENT_GAMES} training episodes", rules, cut_off)
    evaluations = utility.evaluation_log(()).rows() if wrapped else []
    if folder.evaluation_file.exists():
        try:
            evaluation = utility.read_evaluation()
            final = _evaluated(evaluation, rules, wrapped, bool(recipe.rom))
            evaluations.append(evaluation)
        except (
            UsageError,
            OSError,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
        ):
            note(
                ("broken", "evaluation.json is damaged, so the score comes from training episodes")
            )
    if final.step != step:
        note(("remark", f"evaluated at step {final.step:,}, and trained to {step:,}"))
    if recipe.rom and final.why_not_normalized:
        note(("remark", f"no human-normalised score, as {final.why_not_normalized}"))
    made = {name: value for name in _MAKING if (value := getattr(settings, name))}
    remarks = [console.listing(made)] * bool(made) + ["shaped by its wrappers"] * final.rules[
        "shaped"
    ]
    final = dataclasses.replace(final, protocol="; ".join([final.protocol, *remarks]))
    early, video = any(row.get("ended_by_wrappers") for row in evaluations), _video(folder, step)
    curve = steps, seconds, scores
    return Run(name, settings, recipe, state, step, *curve, final, video, shaped, early)


def _has_wrappers(record: RunRecord) -> bool:
    """From --wrappers, a factory or the id's registration. A time limit changes no reward."""
    applied = record.made_with.get("wrappers", "[]")
    return bool(record.settings.wrappers) or applied not in ("[]", "['TimeLimit']")


def _game(row: dict[str, Any]) -> list[float] | None:
    try:
        values = [float(row[column]) for column in ("step", "seconds", "score")]
    except (KeyError, TypeError, ValueError):
        return None
    return values if all(map(math.isfinite, values)) else None


def _evaluated(
    evaluation: dict[str, Any], rules: dict[str, Any], wrapped: bool, is_atari: bool
) -> Score:
    # The env's spelling acts only through the skip and stickiness; the seed picks the sample.
    unlisted = "env", "seed", *_MAKING
    used = {n: x for n, x in sorted(evaluation["protocol"].items()) if n not in unlisted}
    count = len(evaluation["scores"])
    size = count if is_atari or count < _POOLED_GAMES else f"{_POOLED_GAMES} or more"
    protocol = f"{size} evaluation episodes: {console.listing(used)}"
    if not math.isfinite(mean := float(evaluation["mean"])):
        raise ValueError(mean)
    rules = rules | {name: float(used[name]) for name in rules.keys() & used.keys()}
    rules["max_frames"] = int(rules["max_frames"])
    rules["scored_on"] = str(used.get("scored_on") or "")
    rules["shaped"] = wrapped and "shaped_return" not in evaluation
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
