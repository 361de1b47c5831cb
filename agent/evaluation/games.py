"""Whole games under a stated protocol, for play and evaluation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from agent import seeds
from agent.envs.base import Env, first_state, push_frame
from agent.envs.factory import make_env
from agent.evaluation.protocol import Protocol

MAX_PARALLEL_GAMES = 16


@dataclass
class Game:
    index: int
    env: Env
    rng: np.random.Generator
    state: np.ndarray
    score: float = 0.0
    length: int = 0
    over: bool = False
    truncated: bool = False


def play_games(
    protocol: Protocol,
    q_values: Callable[[np.ndarray], np.ndarray],
    count: int,
    parallel: int = MAX_PARALLEL_GAMES,
) -> Iterator[Game]:
    """Yields each game at its start and after each of its steps; the last has `over` set.

    Exactly `count` games are started and all run to their end, so short games gain no weight.
    Game k has its own seed, however many are played and however many at once.
    """
    envs = [make_env(protocol.env) for _ in range(min(count, parallel))]
    idle, started = list(envs), 0
    running: list[Game] = []
    try:
        while running or started < count:
            while idle and started < count:
                running.append(_start(started, idle.pop(), protocol))
                started += 1
                yield running[-1]
            best = q_values(np.array([game.state for game in running])).argmax(axis=1)
            for game, action in zip(running, best.tolist(), strict=True):
                if game.rng.random() < protocol.epsilon:
                    action = int(game.rng.integers(game.env.spec.num_actions))
                _advance(game, action)
                yield game
            idle += [game.env for game in running if game.over]
            running = [game for game in running if not game.over]
    finally:
        for env in envs:
            env.close()


def _start(index: int, env: Env, protocol: Protocol) -> Game:
    stream = seeds.stream(protocol.seed, seeds.Stream.EVALUATION, index)
    env_seed, action_seed = stream.spawn(2)
    env.seed(env_seed)
    state = first_state(env.reset(), protocol.env.frame_stack)
    return Game(index, env, np.random.default_rng(action_seed), state)


def _advance(game: Game, action: int) -> None:
    step = game.env.step(action)
    game.state = push_frame(game.state, step.frame)
    game.score += step.reward
    game.length += 1
    game.over, game.truncated = step.terminated or step.truncated, step.truncated
