"""What every algorithm offers, and what it is handed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from agent import seeds
from agent.action_layout import ActionLayout
from agent.algorithms.now import Now
from agent.algorithms.schedules import Schedules
from agent.algorithms.updater import Updater
from agent.memory.store import FrameStore
from agent.networks.forward import Forward
from agent.networks.model import Model
from agent.networks.network import Network
from agent.states import Layout
from settings import Settings, UsageError, pick
from utils.system.stopwatch import Stopwatch
from utils.system.tensorflow_loader import tf, v1


class Helper(Protocol):
    """What the loop does for an algorithm that has work to share. No result depends on how."""

    def steady(self, model: Model) -> Network:
        """The online network as it was when the round began, whatever updates are under way."""

    def run(self, updates: Callable[[], None], jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Runs `updates`; returns the results of `jobs`, which must not read what they change."""


@dataclass(frozen=True)
class Context:
    """What an algorithm is handed. The run saves the state of all of it."""

    session: v1.Session
    layout: Layout  # Of one observation.
    actions: ActionLayout
    store: FrameStore  # The loop puts every step in it.
    rng: np.random.Generator  # For learning.
    acting_rng: np.random.Generator
    stopwatch: Stopwatch
    helper: Helper

    @property
    def num_actions(self) -> int:
        return self.actions.num_outputs


class Algorithm(ABC):
    """Each round, the loop calls `act`, steps the envs, calls `learn`, and then `remember`.

    A subclass's constructor adds its networks, targets and losses to the graph. Any attribute that
    has `get_state` and `set_state` is saved with the run, as are the graph's variables.
    """

    replays: ClassVar[bool] = False  # Whether it keeps old experience, and so learns every round.
    takes_datasets: ClassVar[bool] = False  # Whether it can learn from the store's dataset.
    is_offline: ClassVar[bool] = False  # Whether it learns from nothing else.
    networks: ClassVar[int] = 1  # How many it trains, for the estimate of its memory.
    default_head: ClassVar[str] = "scalar"
    # Whether an action must be one integer. Otherwise it may be a vector; see `ActionLayout`.
    needs_numbered_actions: ClassVar[bool] = True

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.store, self.rng = context.store, context.rng
        self.schedules = pick(Schedules, settings)
        self.model = Model(settings, context.layout, context.actions)
        self.updater = Updater(
            context.session, self.model, self.rng, context.stopwatch, self.schedules,
            settings.trace_freq,
        )  # fmt: skip

    @abstractmethod
    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        """One action for each env."""

    @abstractmethod
    def can_learn(self, now: Now) -> bool: ...

    @abstractmethod
    def learn(self, now: Now) -> None:
        """Makes the round's updates, from the steps of earlier rounds."""

    @abstractmethod
    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        """Ends the round, whose steps the frame store has put at `rows`.

        While a run learns from a dataset alone, `act` is not called and there are no rows."""

    def epsilon(self, step: int) -> float:
        """The chance of a random action, for the logs."""
        return 0.0

    def forward_pass(self, network: Network) -> Forward:
        """Adds a pass for acting to the graph. Each call of the result draws new weight noise."""
        model, rng = self.model, self.context.acting_rng
        with tf.name_scope("explore"):
            states = model.inputs.placeholder("states")
            prediction = network(model.inputs(states), model.noise)
        seed = {model.noise_seed: lambda: seeds.noise_seed(rng)}
        is_squashed = network.blueprint.head.is_squashed
        return Forward(self.context.session, states, prediction, seed, is_squashed)

    def get_state(self) -> dict[str, Any]:
        own = {name: x for name, x in vars(self).items() if x is not self.store}
        return {name: x.get_state() for name, x in own.items() if hasattr(x, "get_state")}

    def set_state(self, state: dict[str, Any]) -> None:
        for name, saved in state.items():
            getattr(self, name).set_state(saved)

    # What a run must know before there is a graph.

    @classmethod
    @abstractmethod
    def store_capacity(cls, s: Settings) -> int:
        """How many of the latest frames it may read."""

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        """The settings that it reads and some other algorithm does not."""
        return set()

    @classmethod  # noqa: B027 (a user's algorithm may take anything)
    def check(cls, s: Settings) -> None:
        """Raises a UsageError for settings that it cannot run with."""

    @classmethod
    def check_actions(cls, s: Settings, actions: ActionLayout) -> None:
        """Raises a UsageError for actions that it cannot learn."""
        if actions.is_numbered or not cls.needs_numbered_actions:
            return
        needs = "discrete actions"
        if not actions.num_continuous:
            needs = "--combine_actions, and at most the limit of 1,024 combinations"
        others = "sac or ppo" if actions.is_bounded and not actions.choices else "ppo or a2c"
        raise UsageError(
            f"{s.algorithm} needs {needs}, and {s.env} has {actions.describe()}; use "
            f"--algorithm={others}"
        )

    @classmethod
    def batch_size(cls, s: Settings) -> int:
        return s.batch_size

    @classmethod
    def acts_from_a_copy(cls, s: Settings) -> bool:
        """Whether `act` reads only weights that `learn` leaves alone, so both can run at once."""
        return False

    @classmethod
    def form(cls, s: Settings) -> type[Algorithm]:
        """The class that runs these settings, for an algorithm that has more than one."""
        return cls


def refuse(faults: Mapping[str, object]) -> None:
    """Raises the first of these messages whose condition holds."""
    for message, applies in faults.items():
        if applies:
            raise UsageError(message)


def refuse_q_learning(s: Settings, *more: str) -> None:
    """For an algorithm with an actor. `more` names further switches that it does not take."""
    switches = "double", "dueling", "munchausen", "noisy", *more
    if given := [f"--{name}" for name in switches if getattr(s, name)]:
        raise UsageError(
            f"{given[0]} is for Q-learning, not {s.algorithm}; leave out {' '.join(given)} to "
            f"train {s.algorithm}, or use --algorithm=dqn on an env with discrete actions"
        )
