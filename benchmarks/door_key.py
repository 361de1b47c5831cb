"""A scripted player for MiniGrid's DoorKey, which goes by the 7x7 cells in view and no memory.

An agent with no memory could not imitate a player that knew the whole map. This one walks to the
key, the door or the goal if it sees the one that it needs, and otherwise follows the walls.
"""

from collections import deque
from typing import Any

import numpy as np

LEFT, RIGHT, FORWARD, PICK_UP, _, TOGGLE = range(6)
EMPTY, WALL, DOOR, KEY, GOAL = 1, 2, 4, 5, 8
OPEN = 0
HERE, AHEAD = (3, 6), (3, 5)  # The agent's own cell shows what it carries.
EAST, SOUTH, WEST, NORTH = range(4)
_MOVES = (0, -1), (1, 0), (0, 1), (-1, 0)  # Within the view, clockwise from straight ahead.


class Player:
    def __call__(self, observation: dict[str, Any]) -> int:
        kinds, states = observation["image"][..., 0], observation["image"][..., 2]
        has_key, heading = kinds[HERE] == KEY, observation["direction"]
        is_free = (kinds == EMPTY) | (kinds == GOAL) | ((kinds == DOOR) & (states == OPEN))
        if not has_key:
            wanted, action = kinds == KEY, PICK_UP
        elif (kinds == GOAL).any():
            wanted, action = kinds == GOAL, FORWARD
        else:
            wanted = (kinds == DOOR) & ((states != OPEN) | (heading == EAST))
            action = FORWARD if is_free[AHEAD] else TOGGLE
        wanted[HERE] = False
        if wanted[AHEAD]:
            return action
        if (move := _first_move_toward(wanted, is_free)) is not None:
            return move
        return FORWARD if is_free[AHEAD] and not _turns_early(kinds, has_key) else RIGHT


def _turns_early(kinds: np.ndarray, has_key: bool) -> bool:
    """While it looks for the key it keeps away from the walls, so that it sees more of the room."""
    return not has_key and bool(kinds[3, 3] == WALL) and bool((kinds[4:, 6] == EMPTY).all())


def _first_move_toward(wanted: np.ndarray, is_free: np.ndarray) -> int | None:
    """Of a shortest path within the view to a place that faces a wanted cell."""
    waiting: deque[Any] = deque([(HERE, 0, None)])
    seen = {(HERE, 0)}
    while waiting:
        (x, y), facing, first = waiting.popleft()
        ahead = x + _MOVES[facing][0], y + _MOVES[facing][1]
        is_in_view = min(ahead) >= 0 and max(ahead) < 7
        if is_in_view and wanted[ahead]:
            return first  # type: ignore[no-any-return]
        options = [(FORWARD, ahead, facing)] * bool(is_in_view and is_free[ahead])
        options += [(RIGHT, (x, y), (facing + 1) % 4), (LEFT, (x, y), (facing - 1) % 4)]
        for move, place, turned in options:
            if (place, turned) not in seen:
                seen.add((place, turned))
                waiting.append((place, turned, move if first is None else first))
    return None
