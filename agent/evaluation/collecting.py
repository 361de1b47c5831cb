"""Plays episodes one after another, and adds each to a dataset as it ends."""

import contextlib
import itertools
import time
from dataclasses import dataclass
from typing import Any

from agent.datasets.writing import DatasetWriter, Episode
from agent.envs import ids
from agent.envs.base import Env
from agent.envs.factory import make_envs
from agent.evaluation import games
from agent.evaluation.protocol import Protocol
from settings import UsageError
from utils.cli import console
from utils.media.video import enlarge
from utils.media.window import open_window

# Episode k of a dataset has a seed of its own, which no evaluation uses. So recording again plays
# new episodes, and an agent that learns from them is never scored on their starts.
_FIRST_INDEX = 2**30
_HEIGHT, _LINES_AT_ONCE = 840, 20


class Stopped(Exception):
    """The player has left. The unfinished episode is dropped."""


class Player:
    draws = False

    def meet(self, env: Env) -> None:
        """Before the first episode."""

    def choose(self, game: games.Game) -> Any:
        """One of our actions; see `ActionLayout`."""
        raise NotImplementedError

    def close(self) -> None:
        """However recording ends."""


class AgentPlayer(Player):
    def __init__(self, protocol: Protocol, network: games.Network) -> None:
        self._protocol, self._network = protocol, network

    def choose(self, game: games.Game) -> Any:
        return games.choose_actions([game], self._protocol, self._network)[0]


class ControllerPlayer(Player):
    """A user's function from the env's own observation to its own action."""

    def __init__(self, controller: Any) -> None:
        self._controller = controller

    def meet(self, env: Env) -> None:
        self._env = env

    def choose(self, game: games.Game) -> Any:
        assert self._env.spec.actions
        if not game.length and hasattr(self._controller, "reset"):
            self._controller.reset()
        action = self._controller(self._env.observation()[0])
        try:
            return self._env.spec.actions.ours(action)
        except (ValueError, TypeError, LookupError) as error:
            raise UsageError(f"the controller returned {action!r:.100}: {error}") from None


@dataclass(frozen=True)
class Amount:
    """Recording stops after the episode that reaches either. None is no limit."""

    episodes: int | None
    steps: int | None


def collect(
    writer: DatasetWriter, protocol: Protocol, player: Player, amount: Amount, render: bool
) -> list[float]:
    """Returns the new episodes' scores."""
    scores, first_step, said_at = list[float](), writer.steps, 0.0
    draws = render or player.draws or bool(ids.rom_of(protocol.env.env))
    (env,) = make_envs(protocol.env, 1, draws)
    with contextlib.closing(env), contextlib.closing(player), contextlib.suppress(Stopped):
        writer.prepare(env, protocol.env)
        player.meet(env)
        shown = render and not player.draws
        window = open_window(protocol.env.env, env.spec.steps_per_second) if shown else None
        for count in itertools.count(1):
            game = games.start(_FIRST_INDEX + writer.episodes, env, protocol)
            episode = Episode(env)
            while not game.over:
                action = player.choose(game)
                episode.add(action, step := env.step(action))
                games.advance(game, step, protocol)
                if window and (screen := env.screen()) is not None:
                    window.show(enlarge(screen, _HEIGHT))
            writer.add(episode)
            scores.append(game.score)
            if count <= _LINES_AT_ONCE or time.monotonic() - said_at > 1:
                said_at = time.monotonic()
                console.say(
                    f"Episode {writer.episodes - 1}: score {game.score:g} in {game.length:,} steps"
                )
            if count == amount.episodes or writer.steps - first_step >= (amount.steps or 10**18):
                break
    return scores
