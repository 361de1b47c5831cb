"""Recipes compared across games, as Agarwal et al. 2021 advise."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from utils.report import statistics
from utils.report.groups import group_by, labeller, recipe, score_groups
from utils.report.published import was_cut_short
from utils.report.reference_scores import human_normalized
from utils.report.runs import Run

_MAX_COMPARED = 8  # Those with the most runs: the pairs grow with the square.
_SAME_BUDGET = 0.05  # A budget is rounded up to whole rounds, and those differ.


@dataclass(frozen=True)
class Aggregate:
    label: str
    step: int
    protocol: str
    games: list[str]
    scores: list[list[float]]  # Human-normalised: for each game, each seed's.
    iqm: float
    interval: statistics.Interval | None
    median: float
    median_interval: statistics.Interval | None


@dataclass(frozen=True)
class Improvement:
    better: str
    worse: str
    step: int
    games: int
    probability: float
    interval: statistics.Interval
    p_value: float | None  # None if the seeds are too few.


def aggregates(runs: Sequence[Run]) -> list[Aggregate]:
    """Human-normalised IQM and median across games, for each recipe, step and protocol."""

    def normalized(run: Run) -> float | None:
        return human_normalized(run.recipe.rom, run.final.mean)

    # Leaving out only the seeds that were cut short would pick among them, so their game goes.
    groups = [
        group
        for group in score_groups(runs)
        if normalized(group[0]) is not None and not any(r.final.why_not_normalized for r in group)
    ]
    label, results = labeller([group[0] for group in groups]), []
    for same in group_by(
        groups, lambda g: (recipe(g[0]), g[0].final.step, g[0].final.protocol)
    ).values():
        # A game counts once: its first group has every seed, and later ones hold copies.
        by_game = group_by(same, lambda group: group[0].recipe.rom)
        scores = [[normalized(run) or 0.0 for run in found[0]] for found in by_game.values()]
        first, iqm = same[0][0], statistics.interquartile_mean(scores)
        about = label(first), first.final.step, first.final.protocol, sorted(by_game)
        median = statistics.median_of_games(scores), statistics.median_interval(scores)
        results.append(Aggregate(*about, scores, iqm, statistics.iqm_interval(scores), *median))
    return sorted(results, key=lambda a: (a.games, a.protocol, a.step, -a.iqm))


def improvements(runs: Sequence[Run]) -> list[Improvement]:
    """For each pair of recipes of one budget, on the envs that both played under the same rules.

    It goes by rank within an env, so it needs no human's score."""
    groups = [group for group in score_groups(runs) if not any(map(_was_cut_short, group))]
    label = labeller([group[0] for group in groups])
    by_recipe = group_by(groups, lambda g: (label(g[0]), g[0].final.step))
    entrants = {
        key: {_task(g[0]): [run.final.mean for run in g] for g in reversed(same)}
        for key, same in sorted(by_recipe.items(), key=lambda pair: -sum(map(len, pair[1])))
    }
    results = []
    for one, other in itertools.combinations(list(entrants)[:_MAX_COMPARED], 2):
        tasks = [task for task in entrants[one] if task in entrants[other]]
        if (
            not tasks
            or one[0] == other[0]
            or not math.isclose(one[1], other[1], rel_tol=_SAME_BUDGET)
        ):
            continue
        xs, ys = ([entrants[key][task] for task in tasks] for key in (one, other))
        if statistics.probability_of_improvement(xs, ys) < 0.5:
            one, other, xs, ys = other, one, ys, xs
        chance = statistics.probability_of_improvement(xs, ys)
        evidence = statistics.improvement_interval(xs, ys), statistics.p_value(xs, ys)
        results.append(Improvement(one[0], other[0], one[1], len(tasks), chance, *evidence))
    return sorted(results, key=lambda result: (result.step, -result.probability))


def _was_cut_short(run: Run) -> bool:
    """Outside Atari a time limit is a rule of the game."""
    return bool(run.recipe.rom) and was_cut_short(run.final.rules["max_frames"], run.final.cut_off)


def _task(run: Run) -> tuple[object, ...]:
    s, is_evaluation = run.settings, "evaluation" in run.final.protocol
    return (s.env, s.env_kwargs, s.wrappers, is_evaluation, *sorted(run.final.rules.items()))
