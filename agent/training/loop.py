"""The training loop, a round at a time: act, step, learn, remember."""

from __future__ import annotations

import functools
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
    played: bool = True  # False for a round of learning from a dataset alone.

    def passed_steps(self, period: int) -> bool:
        return bool(Now(self.before.step, self.after.step).times(period))

    def passed_games(self, period: int) -> bool:
        return bool(Now(self.before.games, self.after.games).times(period))


@dataclass
class Loop:
    """Between rounds nothing is in flight, so its state can be saved there."""

    envs: VectorEnv | None  # An --offline run has none.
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
        s, updater, before = self.algorithm.settings, self.algorithm.updater, self.position
        now = Now(self.step, self.step + s.num_envs)
        if not (envs := self.envs) or self.step < s.pretrain_steps:
            return self._learn_from_dataset(now)
        states = envs.states
        if not self.learner.has_frames:
            self._begin_all_games()
        self.threads.begin_round()
        chosen = None if self.acts_beside_learning else self._act(states, now)
        with self.stopwatch("sampling"):
            learns = self.learner.prepare(now)

        def play() -> tuple[np.ndarray, Outcome]:
            actions = self._act(states, now) if chosen is None else chosen
            with self.stopwatch("env"):
                return actions, envs.step(actions, draw, turn)

        learn = functools.partial(self._learn, now)
        actions, outcome = self.threads.both(play, learn) if learns else play()
        with self.stopwatch("sampling"):
            self.learner.remember(states, actions, outcome, envs, now)
        self.step, self.games = now.next_step, self.games + len(outcome.finished)
        updates = updater.last_feed, updater.take_traces()
        return Round(before, self.position, outcome.finished, outcome.screen, *updates)

    def take_back_envs(self) -> bool:
        """After an evaluation's turn. Returns whether other games have had to begin."""
        if began := bool(self.envs and self.envs.take_back()):
            self._begin_all_games()
        return began

    def get_state(self) -> dict[str, Any]:
        """With the graph's variables and the store's chunks, this is all that a run is."""
        return {
            "step": self.step,
            "games": self.games,
            "envs": self.envs and self.envs.get_state(),
            "learner": self.learner.get_state(),
        }

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk] | None) -> str | None:
        """No `chunks` leaves the memory empty. Returns the reason if new games had to start."""
        self.step, self.games = state["step"], state["games"]
        self.learner.set_state(state["learner"], chunks)
        # A run that has been offline until now has no envs' state, and starts its first games.
        reason = self.envs.set_state(state["envs"]) if self.envs and state["envs"] else None
        if reason and self.learner.has_frames:
            self._begin_all_games()
        return reason

    def _learn_from_dataset(self, now: Now) -> Round:
        """The steps are counted but not played, so that every schedule and period still holds."""
        before, updater = self.position, self.algorithm.updater
        learns = self.learner.prepare(now)
        self.threads.begin_round()
        if learns:
            self.threads.both(lambda: None, functools.partial(self._learn, now))
        self.learner.remember_nothing(now)
        self.step, updates = now.next_step, (updater.last_feed, updater.take_traces())
        return Round(before, self.position, [], None, *updates, played=False)

    def _act(self, states: np.ndarray, now: Now) -> np.ndarray:
        with self.stopwatch("acting"):
            return self.algorithm.act(states, now)

    def _learn(self, now: Now) -> None:
        with self.stopwatch("sampling"):  # The session calls within it count as learning.
            self.algorithm.learn(now)

    def _begin_all_games(self) -> None:
        assert self.envs
        self.learner.begin_games(self.envs, range(len(self.envs.states)))
