"""When a run is finished."""

from collections.abc import Sequence

from settings import Settings
from utils import console


def why_finished(settings: Settings, step: int, games: int, means: Sequence[float]) -> str | None:
    """`means` are the evaluations so far. The reason names the way to go on."""
    if settings.target_score is not None and means and means[-1] >= settings.target_score:
        return f"it scored {means[-1]:.1f}; a higher --target_score extends it"
    if (
        settings.patience
        and means
        and len(means) - 1 - means.index(max(means)) >= settings.patience
    ):
        return "its score has stopped rising; a larger --patience extends it"
    if settings.episodes and games >= settings.episodes:
        return f"it has played {console.count(games, 'game')}; a larger --episodes extends it"
    if step >= settings.steps:
        return "a larger --steps extends it"
    return None
