"""What training, play and the report agree on about a finished game."""

import re
from collections.abc import Collection

# A column of the logs -> its TensorBoard tag.
GAME_TAGS = {"score": "episode/reward", "length": "episode/length"}
# The running average of the score is over this many games.
RECENT_GAMES = 20


def info_column(key: str, taken: Collection[str]) -> str:
    """An `info` key's column has its name, unless that is one of ours or starts like a formula."""
    return key if key not in taken and key[0].isalpha() else f"info_{key}"


def info_tag(group: str, key: str) -> str:
    return f"{group}/{re.sub(r'[^A-Za-z0-9_.]', '_', key)}"
