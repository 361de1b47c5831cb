"""Many games stepped together, each restarted when it ends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent.envs import copies
from agent.envs.base import (
    CannotRestore,
    EnvChanged,
    EnvSettings,
    first_state,
    named_info,
    push_frame,
)
from agent.envs.group import Group, Screen


@dataclass(frozen=True)
class FinishedGame:
    env_index: int
    score: float  # The env's own return, before the user's wrappers.
    length: int
    truncated: bool
    info: dict[str, float]  # Those of --info_keys that its last step had.
    shaped_return: float | None = None  # After the user's wrappers; None if there are none.


@dataclass(frozen=True)
class Outcome:
    """One step of every env, as learning should see it."""

    frames: np.ndarray  # Where a game ended, its true last frame.
    rewards: np.ndarray
    terminals: np.ndarray
    finished: list[FinishedGame]
    screen: Screen  # Of env 0 if it was asked for, or why it failed to draw.
    restarted: list[int]  # The envs whose next step begins a game.


class VectorEnv:
    def __init__(
        self, settings: EnvSettings, seeds: Callable[[int], np.random.SeedSequence], group: Group
    ) -> None:
        """`seeds(n)` is the stream for the nth time that all games are started afresh."""
        self._settings = settings
        self._seeds = seeds
        self._fresh_starts = 0
        self.has_changed = False  # Whether `set_state` found that the env has been edited.
        count = len(group.steps)
        self._group = group
        self.spec, self.are_elsewhere = group.spec, bool(group.place)
        self.take_turns = copies.is_one_copy(settings)  # With evaluation.
        self._state_when_lent: dict[str, Any] | None = None
        blank = np.zeros((count, *self.spec.layout.shape), self.spec.layout.dtype)
        self.states = first_state(blank, settings.frame_stack)
        self.scores, self.shaped_returns = np.zeros(count), np.zeros(count)
        self.lengths = np.zeros(count, np.int64)
        self._start_all()

    @property
    def newest_frames(self) -> np.ndarray:
        return self.states[..., -self.spec.layout.shape[-1] :]

    def step(self, actions: np.ndarray, draw: bool = False, turn: bool = False) -> Outcome:
        """With `turn`, the env will be lent if its game ends."""
        steps, screen = self._group.step(actions, draw, turn)
        rewards = steps["reward"].copy()
        self.scores += steps["own_reward"]
        self.shaped_returns += rewards
        self.lengths += 1
        self.states = push_frame(self.states, steps["frame"])
        finished = []
        for i in (over := steps["terminated"] | steps["truncated"]).nonzero()[0].tolist():
            score, length = float(self.scores[i]), int(self.lengths[i])
            info = named_info(self._settings.info_names, steps["info"][i])
            shaped = float(self.shaped_returns[i]) if self.spec.wrappers else None
            truncated = bool(steps["truncated"][i])
            finished.append(FinishedGame(i, score, length, truncated, info, shaped))
        for i in (restarted := (over | steps["idle"]).nonzero()[0].tolist()):
            self._begin(i, steps["first_frame"][i])
        if clip := self._settings.reward_clip:
            rewards = rewards.clip(-clip, clip)
        terminals = steps["terminated"] | (steps["life_lost"] & self._settings.life_terminal)
        return Outcome(steps["frame"].copy(), rewards, terminals, finished, screen, restarted)

    def lend(self) -> None:
        """Lets an evaluation have the one env. The state can still be saved meanwhile."""
        if not self._state_when_lent:
            self._state_when_lent = self.get_state()
            self._group.lend()

    def take_back(self) -> bool:
        """Call before the next step. Returns whether other games have had to begin."""
        if not self._state_when_lent:
            return False
        self._state_when_lent = None
        frames = self._group.take_back(self._fresh_seeds(), not self._group.fingerprint.handles)
        if not frames or (not self.lengths.any() and np.array_equal(frames, self.newest_frames)):
            return False
        for index, frame in enumerate(frames):
            self._begin(index, frame)
        return True

    def get_state(self) -> dict[str, Any]:
        if self._state_when_lent:
            return self._state_when_lent
        fingerprint = self._group.fingerprint
        envs, tables = self._group.get_states(omit=set(fingerprint.tables))
        return {
            "envs": envs,
            "tables": tables,
            "fingerprint": fingerprint.get_state(),
            "fresh_starts": self._fresh_starts,
            "states": self.states.copy(),
            "scores": self.scores.copy(),
            "shaped_returns": self.shaped_returns.copy(),
            "lengths": self.lengths.copy(),
        }

    def set_state(self, state: dict[str, Any]) -> str | None:
        """Returns the reason if new games had to be started instead."""
        self._fresh_starts = state["fresh_starts"]
        fingerprint = self._group.fingerprint
        try:
            fingerprint.check(state["fingerprint"])
            self._group.set_states(state["envs"], fingerprint.tables | state["tables"])
        except CannotRestore as reason:
            self.has_changed = isinstance(reason, EnvChanged)
            self._start_all()
            return str(reason)
        self.states, self.scores, self.lengths = state["states"], state["scores"], state["lengths"]
        self.shaped_returns = state["shaped_returns"]
        return None

    def _start_all(self) -> None:
        for index, frame in enumerate(self._group.start(self._fresh_seeds())):
            self._begin(index, frame)

    def _fresh_seeds(self) -> list[np.random.SeedSequence]:
        self._fresh_starts += 1
        return self._seeds(self._fresh_starts - 1).spawn(len(self.states))

    def _begin(self, index: int, frame: np.ndarray) -> None:
        self.states[index] = first_state(frame, self._settings.frame_stack)
        self.scores[index] = self.shaped_returns[index] = self.lengths[index] = 0
