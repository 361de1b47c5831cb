"""The training loop, a round at a time: act, step, learn, remember."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.algorithms.base import Algorithm
from agent.algorithms.now import Now
from agent.algorithms.updater import Totals
from agent.envs.group import Screen
from agent.envs.vector import FinishedGame, Outcome, VectorEnv
from agent.memory.store import Chunk
from agent.training.learner import Learner
from agent.training.sharing import OneThread
from utils.system.stopwatch import Stopwatch
from utils.system.tensorflow_loader import tf, v1


@dataclass(frozen=True)
class Position:
    """How far a run has come."""

    step: int
    games: int
    totals: Totals


@dataclass(frozen=True)
class Round:
    """What happened in one round. It is all that the hooks see."""

    before: Position
    after: Position
    finished: list[FinishedGame]
    screen: Screen
    last_feed: dict[tf.Tensor, Any] | None  # Of the latest update, in this round or an earlier one.
    traces: list[tuple[int, v1.RunMetadata]]

    def passed_steps(self, period: int) -> bool:
        return bool(Now(self.before.step, self.after.step).times(period))

    def passed_games(self, period: int) -> bool:
        return bool(Now(self.before.games, self.after.games).times(period))


@dataclass
class Loop:
    """Between rounds nothing is in flight, so its state can be saved there."""

    envs: VectorEnv
    algorithm: Algorithm
    learner: Learner
    stopwatch: Stopwatch
    threads: OneThread
    acts_beside_learning: bool
    step: int = 0
    games: int = 0

    @property
    def position(self) -> Position:
        return Position(self.step, self.games, self.algorithm.updater.totals)

    def run_round(self, draw: bool = False, turn: bool = False) -> Round:
        """One step of every env. With `draw`, the record holds the first env's screen.

        With `turn`, an evaluation is waiting for the one env."""
        envs, states, before = self.envs, self.envs.states, self.position
        now, updater = Now(self.step, self.step + len(states)), self.algorithm.updater
        if not self.learner.has_frames:
            self._begin_all_games()
        self.threads.begin_round()
        chosen = None if self.acts_beside_learning else self._act(now)
        with self.stopwatch("sampling"):
            learns = self.learner.prepare(now)

        def play() -> tuple[np.ndarray, Outcome]:
            actions = self._act(now) if chosen is None else chosen
            with self.stopwatch("emulator"):
                return actions, envs.step(actions, draw, turn)

        def learn() -> None:
            with self.stopwatch("sampling"):  # The session calls within it count as learning.
                self.algorithm.learn(now)

        actions, outcome = self.threads.both(play, learn) if learns else play()
        with self.stopwatch("sampling"):
            self.learner.remember(states, actions, outcome, envs, now)
        self.step, self.games = now.next_step, self.games + len(outcome.finished)
        updates = updater.last_feed, updater.take_traces()
        return Round(before, self.position, outcome.finished, outcome.screen, *updates)

    def take_back_envs(self) -> bool:
        """After an evaluation's turn. Returns whether other games have had to begin."""
        if began := self.envs.take_back():
            self._begin_all_games()
        return began

    def get_state(self) -> dict[str, Any]:
        """With the graph's variables and the store's chunks, this is all that a run is."""
        return {
            "step": self.step,
            "games": self.games,
            "envs": self.envs.get_state(),
            "learner": self.learner.get_state(),
        }

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk] | None) -> str | None:
        """No `chunks` leaves the memory empty. Returns the reason if new games had to start."""
        self.step, self.games = state["step"], state["games"]
        self.learner.set_state(state["learner"], chunks)
        reason = self.envs.set_state(state["envs"])
        if reason and self.learner.has_frames:
            self._begin_all_games()
        return reason

    def _act(self, now: Now) -> np.ndarray:
        with self.stopwatch("acting"):
            return self.algorithm.act(self.envs.states, now)

    def _begin_all_games(self) -> None:
        self.learner.begin_games(self.envs, range(len(self.envs.states)))
