"""What training, play and the report agree on about a finished game."""

import re
from collections.abc import Collection

# A column of the logs -> its TensorBoard tag.
GAME_TAGS = {"score": "episode/reward", "length": "episode/length"}
# The running average of the score is over this many games.
RECENT_GAMES = 20
_SHORT_GAME_STEPS, _SHORT_GAMES_PER_POINT = 4, 100


def is_plotted(step: int, episode: int) -> bool:
    """Whether a training game gets a point in TensorBoard and in a tracker.

    A point costs more than a very short game does. So where games average under four steps, only
    the first hundred get one, and then every hundredth. TensorBoard draws only a sample anyway.
    """
    are_short = step < _SHORT_GAME_STEPS * episode
    return (
        not are_short or episode < _SHORT_GAMES_PER_POINT or episode % _SHORT_GAMES_PER_POINT == 0
    )


def info_column(key: str, taken: Collection[str]) -> str:
    """An `info` key's column has its name, unless that is one of ours or starts like a formula."""
    return key if key not in taken and key[0].isalpha() else f"info_{key}"


def info_tag(group: str, key: str) -> str:
    return f"{group}/{re.sub(r'[^A-Za-z0-9_.]', '_', key)}"
