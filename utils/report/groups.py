"""Which runs may be pooled: those that differ in nothing but their seed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from settings import SPECS, Variant, show
from utils.report.reference_scores import human_normalized
from utils.report.runs import Run
from utils.report.statistics import interquartile_mean, iqm_interval

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Aggregate:
    label: str
    step: int
    protocol: str
    games: list[str]
    runs: int
    iqm: float
    interval: tuple[float, float] | None


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def recipe(run: Run) -> tuple[object, ...]:
    return tuple(run.recipe.in_use.items())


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
    scored = (run for run in runs if run.final_score is not None)
    return seed_groups(scored, lambda run: run.scored_step, lambda run: run.protocol)


def varying(runs: Sequence[Run]) -> list[str]:
    used = [run.recipe.in_use for run in runs]
    return [name for name in SPECS if len({one[name] for one in used if name in one}) > 1]


def label(run: Run, names: Sequence[str]) -> str:
    """The preset, and where the run departs from it: in its variant, or in one of `names`."""
    words = [run.settings.preset]
    for name, value in run.recipe.departures.items():
        if name in names or SPECS[name].group is Variant:
            is_switch = SPECS[name].kind is bool
            words.append(f"{'no' * (not value)}{name}" if is_switch else f"{name}={show(value)}")
    return " ".join(words)


def aggregates(runs: Sequence[Run]) -> list[Aggregate]:
    """Human-normalised IQM across games, for each recipe, step and protocol."""

    def normalized(run: Run) -> float | None:
        return human_normalized(run.recipe.rom, run.final_score or 0.0)

    groups = [group for group in score_groups(runs) if normalized(group[0]) is not None]
    names = varying([group[0] for group in groups])
    results = []
    for same in group_by(
        groups, lambda g: (recipe(g[0]), g[0].scored_step, g[0].protocol)
    ).values():
        # A game counts once: its first group has every seed, and later ones hold copies.
        by_game = group_by(same, lambda group: group[0].recipe.rom)
        scores = [[normalized(run) or 0.0 for run in found[0]] for found in by_game.values()]
        first = same[0][0]
        results.append(
            Aggregate(
                label(first, names), first.scored_step, first.protocol, sorted(by_game),
                runs=sum(map(len, scores)),
                iqm=float(interquartile_mean(*scores)),
                interval=iqm_interval(scores),
            )
        )  # fmt: skip
    return sorted(results, key=lambda a: (a.games, a.protocol, a.step, -a.iqm))
