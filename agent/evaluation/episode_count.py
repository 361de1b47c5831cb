"""How many episodes an evaluation plays when the user gives no number."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from agent.envs import ids
from agent.evaluation.games import Network, play_games
from agent.evaluation.protocol import Protocol

_PILOT_EPISODES, _PILOT_PARALLEL, _MAX_PILOT_STEPS = 100, 4, 1000
_FIRST_PILOT_INDEX = 2**31  # Beyond any episode that is scored, so the seeds are other ones.


@dataclass(frozen=True)
class EvaluationSize:
    min_episodes: int
    steps: int  # Short episodes are added until they take about this many. A reset counts as one.


FINAL = EvaluationSize(min_episodes=30, steps=15_000)


def during_training(eval_freq: int) -> EvaluationSize:
    return EvaluationSize(min_episodes=5, steps=min(2000, eval_freq // 5))


def auto_count(
    size: EvaluationSize,
    protocol: Protocol,
    network: Network,
    keep_going: Callable[[], bool] = lambda: True,
    workers: int = 0,
) -> int:
    """Measures the episodes' length on a few pilot episodes, which are not scored.

    Length and score go together in most envs, so a count that depended on the scored episodes
    would bias their mean. Atari's games are never short.
    """
    if ids.rom_of(protocol.env.env):
        return size.min_episodes
    pilot = play_games(
        protocol,
        network,
        _PILOT_EPISODES,
        _PILOT_PARALLEL,
        first=_FIRST_PILOT_INDEX,
        workers=workers,
    )
    steps = finished = 0
    with contextlib.closing(pilot):
        for game in itertools.islice(pilot, min(size.steps // 4, _MAX_PILOT_STEPS)):
            steps, finished = steps + 1, finished + game.over
            if not keep_going():
                break
    return max(size.min_episodes, size.steps * finished // max(steps, 1))
