"""Whole games under a stated protocol, for play and evaluation."""

import collections
import statistics
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agent import seeds
from agent.envs import side_by_side
from agent.envs.base import Step, first_state, named_info, push_frame
from agent.envs.side_by_side import Playable
from agent.evaluation.protocol import Protocol
from agent.networks.forward import Outputs
from agent.states import legal_actions
from utils.cli import console
from utils.report.statistics import MIN_SCORES, mean_interval

MAX_PARALLEL_GAMES = 16
Network = Callable[[np.ndarray, np.ndarray | None], Outputs]


@dataclass
class Game:
    index: int
    env: Playable
    rng: np.random.Generator
    state: np.ndarray
    hidden: np.ndarray | None = None  # A recurrent network's, before it sees `state`.
    score: float = 0.0  # The env's own return, before the user's wrappers.
    shaped_return: float = 0.0
    length: int = 0
    over: bool = False
    truncated: bool = False
    ended_by_wrapper: bool = False
    info: dict[str, float] = field(default_factory=dict)  # Once it is over.


def play_games(
    protocol: Protocol,
    network: Network,
    count: int,
    parallel: int = MAX_PARALLEL_GAMES,
    draws: bool = False,
    first: int = 0,
    workers: int = 0,
) -> Generator[Game, None, None]:
    """Yields each game at its start and after each of its steps; the last has `over` set.

    Exactly `count` games are started and all run to their end, so short games gain no weight.
    Game k has its own seed, however many are played and however many at once.
    """
    with side_by_side.opened(protocol.env, min(count, parallel), draws, workers) as envs:
        idle, started = list(envs), 0
        running: list[Game] = []
        while running or started < count:
            while idle and started < count:
                running.append(start(first + started, idle.pop(), protocol))
                started += 1
                yield running[-1]
            actions = choose_actions(running, protocol, network)
            steps = side_by_side.step_all([game.env for game in running], actions)
            for game, step in zip(running, steps, strict=True):
                advance(game, step, protocol)
                yield game
            idle += [game.env for game in running if game.over]
            running = [game for game in running if not game.over]


def start(index: int, env: Playable, protocol: Protocol) -> Game:
    stream = seeds.stream(protocol.seed, seeds.Stream.EVALUATION, index)
    env_seed, action_seed = stream.spawn(2)
    env.seed(env_seed)
    state = first_state(env.reset(), protocol.env.frame_stack)
    return Game(index, env, np.random.default_rng(action_seed), state)


def choose_actions(games: list[Game], protocol: Protocol, network: Network) -> list[Any]:
    """It moves their hidden states on."""
    outputs = network(np.array([game.state for game in games]), _hidden_states(games))
    layout = games[0].env.spec.action_layout
    actions: list[Any] = outputs.policy(layout).mode().tolist()
    for row, game in enumerate(games):
        game.hidden = outputs.hidden[row]
        if protocol.sample:
            actions[row] = outputs.row(row).policy(layout).sample(game.rng).tolist()
        if game.rng.random() < protocol.epsilon:
            legal = legal_actions(game.state[None])
            actions[row] = layout.random(game.rng, None if legal is None else legal[0]).tolist()
    return actions


def _hidden_states(games: list[Game]) -> np.ndarray | None:
    known = next((game.hidden for game in games if game.hidden is not None), None)
    if known is None:
        return None
    return np.array(
        [np.zeros_like(known) if game.hidden is None else game.hidden for game in games]
    )


def mean_info(games: Iterable[Game]) -> dict[str, float]:
    """Each of --info_keys, over the games that had it."""
    values = collections.defaultdict(list)
    for game in games:
        for name, value in game.info.items():
            values[name].append(value)
    return {name: statistics.fmean(found) for name, found in values.items()}


def wrapper_effects(games: list[Game]) -> dict[str, float]:
    """The mean shaped return, and how many games a wrapper ended; empty with no wrappers."""
    if not games[0].env.spec.wrappers:
        return {}
    return {
        "shaped_return": statistics.fmean(game.shaped_return for game in games),
        "ended_by_wrappers": sum(game.ended_by_wrapper for game in games),
    }


def describe_mean(scores: list[float]) -> str:
    interval = mean_interval(scores)
    spread = " (95% interval {:.2f} to {:.2f})".format(*interval) if interval else ""
    too_few = f" (a confidence interval needs {MIN_SCORES})" * (len(scores) < MIN_SCORES)
    return (
        f"{statistics.fmean(scores):.2f}{spread} over "
        f"{console.count(len(scores), 'episode')}{too_few}"
    )


def advance(game: Game, step: Step, protocol: Protocol) -> None:
    game.state = push_frame(game.state, step.frame)
    game.score += step.own_reward
    game.shaped_return += step.reward
    game.length += 1
    game.over, game.truncated = step.terminated or step.truncated, step.truncated
    if game.over:
        game.info = named_info(protocol.env.info_names, step.info)
        game.ended_by_wrapper = step.ended_by_wrapper
