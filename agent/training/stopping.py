"""When a run is finished."""

from collections.abc import Sequence

from settings import Budget
from utils.cli import console


def why_finished(budget: Budget, step: int, games: int, means: Sequence[float]) -> str | None:
    """`means` are the evaluations so far. The reason names the way to go on."""
    if budget.target_score is not None and means and means[-1] >= budget.target_score:
        return f"it scored {means[-1]:.1f}; a higher --target_score extends the run"
    if budget.patience and means and len(means) - 1 - means.index(max(means)) >= budget.patience:
        return "its score has stopped rising; a larger --patience extends the run"
    if budget.episodes and games >= budget.episodes:
        return (
            f"it has played {console.count(games, 'episode')}; a larger --episodes extends the run"
        )
    if step >= budget.steps:
        return "a larger --steps extends the run"
    return None
