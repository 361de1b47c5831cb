"""Dopamine's published scores, and which of our scores may stand beside them or a human's."""

import functools
import importlib.resources
import json
import math
from collections.abc import Mapping
from typing import Any

from settings import Settings, show

CREDIT = "google/dopamine's training scores"
FULL_GAME_FRAMES = 108_000
# Its rules, by our settings' names. It also has no no-op starts, which sticky actions make moot.
_RULES = dict(
    sticky=0.25, frame_skip=4, max_frames=FULL_GAME_FRAMES, full_action_space=False, actions="",
    game_mode=None, difficulty=None, auto_fire=False,
)  # fmt: skip


def curves(rom: str) -> dict[str, dict[int, float]]:
    """Each agent's mean score by agent steps. Empty for a game that it has not published."""
    table = _table()
    agents = table["games"].get(rom.replace("_", ""), {})
    return {
        agent: {step: x for step, x in zip(table["steps"], scores, strict=True) if x is not None}
        for agent, scores in agents.items()
    }


def nearest(rom: str, step: int) -> tuple[int, dict[str, float]]:
    """An imported agent's steps are unknown, so step 0 gets the final scores."""
    marks = _table()["steps"]
    mark = min(marks, key=lambda mark: abs(math.log(mark / step))) if step else marks[-1]
    return mark, {agent: points[mark] for agent, points in curves(rom).items() if mark in points}


def differences(rules: Mapping[str, Any]) -> str:
    """Where the game's `rules` are not those of the published scores; empty if nowhere."""
    return ", ".join(
        f"{name} is {show(rules[name])} here and {show(theirs) or 'all'} there"
        for name, theirs in _RULES.items()
        if rules[name] != theirs
    )


def was_cut_short(max_frames: int, cut_off: int) -> bool:
    """Whether any of an Atari agent's games ended sooner than the usual time limit."""
    return bool(cut_off) and max_frames < FULL_GAME_FRAMES


def is_of_short_games(evaluation: Mapping[str, Any], settings: Settings, is_atari: bool) -> bool:
    """Outside Atari, the run's own time limit is a rule of its game."""
    frames = evaluation["protocol"].get("max_frames", settings.max_frames)
    is_short = was_cut_short(frames, evaluation.get("truncated", 0))
    return is_short and (is_atari or frames < settings.max_frames)


def why_not_normalized(rules: Mapping[str, Any], cut_off: int) -> str | None:
    """Random and human scores are those of whole games of the usual kind. In a short game of Pong,
    an agent that has not had time to lose looks half human."""
    if was_cut_short(rules["max_frames"], cut_off):
        return f"{cut_off} of its episodes were cut short at {rules['max_frames']:,} frames"
    if rules["game_mode"] is not None or rules["difficulty"] is not None:
        return "it played a variation of the game"
    if rules.get("scored_on"):
        return "it was scored on another task than it learned"
    return None


@functools.cache
def _table() -> dict[str, Any]:
    """benchmarks/published_scores.py writes it."""
    text = importlib.resources.files(__package__).joinpath("dopamine.json").read_text("utf-8")
    return dict(json.loads(text))
