"""Which runs may be pooled: those that differ in nothing but their seed."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from settings import SPECS
from utils.report.runs import Run

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def recipe(run: Run) -> tuple[object, ...]:
    return tuple(run.recipe.in_use.items())


def axis(run: Run) -> str:
    """Names the scale of its training scores. Only runs that agree on it may share an axis.

    A wrapper that only changes rewards or observations leaves the env's own scores comparable."""
    s, title = run.settings, f"{run.settings.env} {run.settings.env_kwargs}".strip()
    if run.shaped:
        return f"{title}, shaped by {s.wrappers or 'its wrappers'}"
    if run.ended_by_wrappers and s.wrappers:
        return f"{title}, ended early by {s.wrappers}"
    return title


def seed_groups(runs: Iterable[Run], *also: Callable[[Run], Hashable]) -> list[list[Run]]:
    """Runs of one env and recipe that agree on `also`. A seed's copies go in groups apart."""
    groups = []
    for same in group_by(
        runs, lambda r: (r.settings.env, recipe(r), *(f(r) for f in also))
    ).values():
        copies = list(group_by(same, lambda run: run.settings.seed).values())
        for rank in range(max(map(len, copies))):
            groups.append([runs[rank] for runs in copies if rank < len(runs)])
    return groups


def score_groups(runs: Iterable[Run]) -> list[list[Run]]:
    scored = (run for run in runs if not math.isnan(run.final.mean))
    return seed_groups(scored, lambda run: run.final.step, lambda run: run.final.protocol)


def varying(runs: Sequence[Run]) -> list[str]:
    used = [run.recipe.in_use for run in runs]
    return [name for name in SPECS if len({one[name] for one in used if name in one}) > 1]


def labeller(runs: Sequence[Run]) -> Callable[[Run], str]:
    """Names each of `runs` by its variant, its preset, and the departures in which they differ."""
    names = varying(runs)

    def words(run: Run) -> tuple[str, ...]:
        return run.settings.env, run.recipe.variant, run.settings.preset, *run.recipe.changes(names)

    # What an env or a budget settles is no departure, yet it may be all that parts two runs.
    unsaid = {key: varying(alike) for key, alike in group_by(runs, words).items()}

    def label(run: Run) -> str:
        _, variant, *listed = key = words(run)
        return f"{variant} ({', '.join([*listed, *run.recipe.words(unsaid[key])])})"

    return label
