"""Whole games under a stated protocol, for play and evaluation."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from agent import seeds
from agent.envs import ids
from agent.envs.base import Env, first_state, push_frame
from agent.envs.factory import make_env
from settings import Settings, UsageError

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


def as_evaluated(settings: Settings) -> Settings:
    """The run's settings, with the game's rules as the --eval_* settings change them."""
    changes: dict[str, object] = {}
    if settings.eval_env:
        # Compared as text first: the name may come from a run folder, and parsing imports modules.
        module = settings.eval_env.rpartition(":")[0]
        same = module in ("", settings.env.rpartition(":")[0])
        same = same and ids.game_of(settings.eval_env) == ids.game_of(settings.env)
        ours = ids.parse(settings.env)
        if not same or (other := ids.parse(settings.eval_env)).ram != ours.ram:
            raise UsageError(f"--eval_env={settings.eval_env} is not a spelling of {settings.env}")
        changes |= dict(env=other.canonical, frame_skip=other.frame_skip, sticky=other.sticky)
    if settings.eval_noop_max is not None:
        changes["noop_max"] = settings.eval_noop_max
    if settings.eval_max_frames is not None:
        changes["max_frames"] = settings.eval_max_frames
    return dataclasses.replace(settings, **changes)  # type: ignore[arg-type]


def protocol(settings: Settings) -> dict[str, object]:
    played = as_evaluated(settings)
    rules = ["env", "max_frames"]
    if ids.parse(played.env).rom:
        rules += ["frame_skip", "sticky", "noop_max", "full_action_space"]
    return {name: getattr(played, name) for name in rules} | {
        "epsilon": settings.eval_epsilon,
        "seed": settings.eval_seed,
    }


def play_games(
    settings: Settings,
    q_values: Callable[[np.ndarray], np.ndarray],
    count: int,
    parallel: int = MAX_PARALLEL_GAMES,
) -> Iterator[Game]:
    """Yields each game at its start and after each of its steps; the last has `over` set.

    Exactly `count` games are started and all run to their end, so short games gain no weight.
    Game k has its own seed, however many are played and however many at once.
    """
    played = as_evaluated(settings)
    envs = [make_env(played) for _ in range(min(count, parallel))]
    idle, started = list(envs), 0
    running: list[Game] = []
    try:
        while running or started < count:
            while idle and started < count:
                running.append(_start(started, idle.pop(), settings))
                started += 1
                yield running[-1]
            best = q_values(np.array([game.state for game in running])).argmax(axis=1)
            for game, action in zip(running, best.tolist(), strict=True):
                if game.rng.random() < settings.eval_epsilon:
                    action = int(game.rng.integers(game.env.spec.num_actions))
                _advance(game, action)
                yield game
            idle += [game.env for game in running if game.over]
            running = [game for game in running if not game.over]
    finally:
        for env in envs:
            env.close()


def _start(index: int, env: Env, settings: Settings) -> Game:
    stream = seeds.stream(settings.eval_seed, seeds.Stream.EVALUATION, index)
    env_seed, action_seed = stream.spawn(2)
    env.seed(env_seed)
    state = first_state(env.reset(), settings.frame_stack)
    return Game(index, env, np.random.default_rng(action_seed), state)


def _advance(game: Game, action: int) -> None:
    step = game.env.step(action)
    game.state = push_frame(game.state, step.frame)
    game.score += step.reward
    game.length += 1
    game.over, game.truncated = step.terminated or step.truncated, step.truncated
