"""The training loop, a round at a time: act, step, learn."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from agent.envs.batch import EnvBatch, Outcome
from agent.learner import Learner
from agent.memory.store import Chunk
from agent.policy import Explorer
from agent.stopwatch import Stopwatch


class Loop:
    """Between rounds nothing is in flight, so its state can be saved there."""

    def __init__(self, envs: EnvBatch, explorer: Explorer, learner: Learner, overlap: bool) -> None:
        self.envs, self.explorer, self.learner = envs, explorer, learner
        self.stopwatch = Stopwatch()
        self.step = self.games = 0
        self._learning_thread = ThreadPoolExecutor(1) if overlap else None

    def run_round(self) -> Outcome:
        envs, learner, stopwatch = self.envs, self.learner, self.stopwatch
        if not learner.store.count:
            learner.begin_games(envs, range(len(envs.states)))
        with stopwatch("acting"):
            actions = self.explorer.act(envs.states, self.step)

        # Learning reads only earlier rounds, so it gives the same result beside the emulator.
        learning = None
        if self._learning_thread:
            learning = self._learning_thread.submit(learner.learn, self.step, stopwatch)
        with stopwatch("emulator"):
            outcome = envs.step(actions)
        if learning:
            learning.result()
        else:
            learner.learn(self.step, stopwatch)

        with stopwatch("sampling"):
            learner.remember(actions, outcome, envs)
        self.step += len(actions)
        self.games += len(outcome.finished)
        return outcome

    def get_state(self) -> dict[str, Any]:
        """With the graph's variables and the store's chunks, this is all that a run is."""
        return {
            "step": self.step,
            "games": self.games,
            "envs": self.envs.get_state(),
            "explorer": self.explorer.get_state(),
            "learner": self.learner.get_state(),
        }

    def set_state(self, state: dict[str, Any], chunks: Iterable[Chunk] | None) -> str | None:
        """No `chunks` leaves the memory empty. Returns the reason if new games had to start."""
        self.step, self.games = state["step"], state["games"]
        self.explorer.set_state(state["explorer"])
        self.learner.set_state(state["learner"], chunks)
        reason = self.envs.set_state(state["envs"])
        if reason and self.learner.store.count:
            self.learner.begin_games(self.envs, range(len(self.envs.states)))
        return reason

    def close(self) -> None:
        if self._learning_thread:
            self._learning_thread.shutdown()
