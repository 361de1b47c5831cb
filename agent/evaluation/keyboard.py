"""Which action the keys that a person holds stand for. Keys have pygame's names."""

import string
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np

from agent.action_layout import ActionLayout
from agent.envs.base import EnvSpec
from settings import UsageError

NO_KEY = "none"
PAUSE, QUIT = "p", "escape"
_ARROWS = "left", "right", "up", "down"
_CHARACTERS = [x for x in string.digits + string.ascii_lowercase if x != PAUSE]
_NAMED = NO_KEY, *_ARROWS, "space", "return", "tab", *_CHARACTERS
_MOVES = dict(
    up="UP", w="UP", down="DOWN", s="DOWN", left="LEFT", a="LEFT", right="RIGHT", d="RIGHT",
    space="FIRE",
)  # fmt: skip
SLOWEST_REAL_TIME = 10  # Steps a second. Board games and grids are drawn no faster.


class KeyMap(Protocol):
    waits: bool  # Whether the env steps only when a key is pressed.

    def action(self, keys: Collection[str]) -> Any:
        """None if these keys stand for no action."""

    def legend(self) -> list[str]:
        """Lines for the screen, each a key and its meaning, with a tab between them."""


def key_map(spec: EnvSpec, own: str = "") -> KeyMap:
    """`own` is --keys."""
    if not spec.action_layout.is_numbered:
        if own:
            raise UsageError(
                "--keys is for discrete actions; this env's actions already have two keys for "
                "each dimension"
            )
        return Axes(spec.action_layout)
    if not spec.observer and not own:
        return Joystick(spec.action_names)
    return Buttons(spec, own)


class Joystick:
    """Atari's. Where a game lacks a diagonal or firing on the move, it takes the nearest."""

    waits = False

    def __init__(self, names: Sequence[str]) -> None:
        self._parts = [{x for x in _MOVES.values() if x in name} for name in names]

    def action(self, keys: Collection[str]) -> int:
        held = {_MOVES[key] for key in keys if key in _MOVES}
        fits = [(parts <= held, len(parts), "FIRE" in parts) for parts in self._parts]
        return fits.index(max(fits)) if max(fits)[0] else 0

    def legend(self) -> list[str]:
        used = sorted(set().union(*self._parts))
        return [f"{' or '.join(k for k, x in _MOVES.items() if x == m)}\t{m}" for m in used]


class Buttons:
    """A key for each action: its number, and an arrow for the first few."""

    def __init__(self, spec: EnvSpec, own: str) -> None:
        self._names, count = spec.action_names, spec.num_actions
        self._actions = dict(zip(_CHARACTERS, range(count), strict=False))
        if own:
            self._actions |= _parse(own, count)
        elif spec.steps_per_second <= SLOWEST_REAL_TIME:
            self._actions |= dict(zip(_ARROWS, range(count), strict=False))
        elif count == 2:
            self._actions |= {NO_KEY: 0, "left": 0, "space": 1, "right": 1}
        elif count == 3:  # As for a push one way, none, and a push the other way.
            self._actions |= {"left": 0, NO_KEY: 1, "right": 2}
        else:
            usual = NO_KEY, "left", "up", "right", "down"
            self._actions |= dict(zip(usual, range(count), strict=False))
        self.waits = NO_KEY not in self._actions

    def action(self, keys: Collection[str]) -> int | None:
        key = next((key for key in sorted(keys) if key in self._actions), NO_KEY)
        return self._actions.get(key)

    def legend(self) -> list[str]:
        lines = []
        for action, name in enumerate(self._names):
            keys = ["no key" if k == NO_KEY else k for k, x in self._actions.items() if x == action]
            meaning = f"action {name}" if name.isdigit() else name
            lines += [f"{' or '.join(reversed(keys))}\t{meaning}"] * bool(keys)
        return lines


class Axes:
    """Two keys for each dimension, which take it to its bounds. It rests in the middle."""

    waits = False
    _PAIRS = (("left", "right"), ("down", "up"), *["ad", "sw", "qe", "zc", "fh", "gt", "jl", "ki"])

    def __init__(self, layout: ActionLayout) -> None:
        choices = [(0, (count - 1) // 2, count - 1) for count in layout.choices]
        self._values = np.array(choices + [(-1, 0, 1)] * layout.num_continuous, layout.dtype)
        self._names = list(dict.fromkeys(x.partition("=")[0] for x in layout.output_names()))

    def action(self, keys: Collection[str]) -> np.ndarray:
        positions = np.ones(len(self._values), int)
        for index, (less, more) in enumerate(self._PAIRS[: len(positions)]):
            positions[index] += (more in keys) - (less in keys)
        return np.asarray(self._values[np.arange(len(positions)), positions])

    def legend(self) -> list[str]:
        pairs = zip(self._PAIRS, self._names, strict=False)
        return [f"{less}, {more}\tless, more of {name}" for (less, more), name in pairs]


def _parse(text: str, count: int) -> dict[str, int]:
    actions = {}
    for word in text.lower().replace(",", " ").split():
        key, _, number = word.partition("=")
        if key not in _NAMED or number not in map(str, range(count)):
            raise UsageError(
                f"--keys: {word[:40]!r} is not like left=0; a key is an arrow, space, return, tab, "
                f"none, a digit or any letter except {PAUSE}, and the actions are 0 to {count - 1}"
            )
        actions[key] = int(number)
    return actions
