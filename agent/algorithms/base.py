"""What every algorithm offers, and what it is handed."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from agent.algorithms.now import Now
from agent.algorithms.updater import Updater
from agent.memory.store import FrameStore
from agent.networks.forward import Forward
from agent.networks.heads import HEADS
from agent.networks.model import Model
from agent.networks.network import Network
from settings import Exploration, Settings, field_names
from utils.system.tensorflow_loader import tf, v1

QFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Needs:
    """What a run must know of its algorithm before there is a graph."""

    store_capacity: int  # In frames.
    to_save_memory: str  # The flags to lower.
    settings: tuple[str, ...]  # Those that it uses and some other algorithm does not.
    refusals: list[tuple[bool, str]]  # Whether a combination of settings is at fault, and why.
    # The variant's folder is with<memory_name>...<method_name>.
    memory_name: str
    method_name: str
    batches: str  # Where they come from, for the console.
    acts_beside_learning: bool = False  # It acts with weights that `learn` leaves alone.
    can_act_from_snapshot: bool = False  # So it does that too, if `Parts.acts_beside` asks.
    learns_in_bursts: bool = False  # In between, every core is free to run the games.
    batch_size: int = 0  # Examples in one update, if not --batch_size.


class Explorer(Protocol):
    """Turns the network's outputs into exploring actions. See agent/training/exploration.py."""

    def act(self, q_values: QFunction, states: np.ndarray, now: Now) -> np.ndarray: ...

    def choose(self, q_values: QFunction, states: np.ndarray, now: Now) -> np.ndarray: ...

    def sample(self, logits: np.ndarray) -> np.ndarray: ...

    def noise_seed(self) -> np.int64: ...


class Memory(Protocol):
    def get_state(self) -> dict[str, Any]: ...

    def set_state(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Parts:
    """What an algorithm is handed. Their state is saved for it."""

    session: v1.Session
    model: Model
    updater: Updater
    store: FrameStore
    explorer: Explorer
    rng: np.random.Generator
    learns_beside: bool = False  # Whether `learn` has a thread of its own.
    acts_beside: bool = False  # Whether `act` may then run meanwhile.


class Algorithm(ABC):
    """A subclass's constructor makes its `memory`, and adds its target and loss to the graph."""

    memory: Memory  # Saved with the run.
    # If this is false, `fast` and `classic` give it Adam and a plain network in place of theirs.
    suits_our_recipes: ClassVar[bool] = True
    replays_blocks: ClassVar[bool] = False  # Whether it has a form for --block_steps.

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self.settings, self.session, self.model = settings, parts.session, parts.model
        self.updater, self.store = parts.updater, parts.store
        self.explorer, self.rng = parts.explorer, parts.rng

    @staticmethod
    @abstractmethod
    def needs(s: Settings) -> Needs: ...

    @classmethod
    def form(cls, s: Settings) -> type[Algorithm]:
        """The class that runs these settings, for an algorithm that has more than one."""
        return cls

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        """The values that this algorithm wants in place of that preset's."""
        return {}

    def begin_round(self) -> None:  # noqa: B027 (few need it)
        """Before anything else in a round, whether or not it can learn."""

    @abstractmethod
    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        """One action for each env."""

    @abstractmethod
    def remember(self, rows: np.ndarray, warming_up: bool) -> None:
        """`rows` are where the frame store has put this round's steps."""

    @abstractmethod
    def can_learn(self, now: Now) -> bool: ...

    def plan(self, now: Now) -> None:  # noqa: B027 (few need it)
        """Before `learn` and `look_ahead` start, in a round that can learn."""

    def look_ahead(self, now: Now) -> None:  # noqa: B027 (few need it)
        """Work for later updates, done after the emulator's step while `learn` may still run."""

    @abstractmethod
    def learn(self, now: Now) -> None:
        """Makes the round's updates. It may run beside the emulator, so it reads earlier rounds."""

    def end_round(self, now: Now) -> None:  # noqa: B027 (not all have a target network)
        """Once acting and learning are both over, whether or not this round could learn."""

    def get_state(self) -> dict[str, Any]:
        return self.memory.get_state()

    def set_state(self, state: dict[str, Any]) -> None:
        self.memory.set_state(state)

    def forward_pass(self, network: Network) -> Forward:
        """Adds a pass for acting to the graph. Each call of the result draws new weight noise."""
        model = self.model
        with tf.name_scope("explore"):
            states = model.inputs.placeholder("states")
            prediction = network(model.inputs(states), model.noise)
        seed = {model.noise_seed: self.explorer.noise_seed}
        return Forward(self.session, states, prediction, seed)

    def q_function(self, network: Network) -> QFunction:
        forward = self.forward_pass(network)
        return lambda states: forward(states).q


def for_q_learning(s: Settings, needs: Needs) -> Needs:
    """Adds what holds for every algorithm that learns Q and explores by epsilon."""
    exploration = (*field_names(Exploration), "n_step")
    refusals = [
        (HEADS[s.head].is_policy, f"--head={s.head} is for --algorithm=a2c or ppo"),
        (s.eval_sample, f"--eval_sample needs an actor's probabilities; {s.algorithm} has none"),
    ]
    return dataclasses.replace(
        needs, settings=needs.settings + exploration, refusals=needs.refusals + refusals
    )


def head_name(s: Settings) -> str:
    """For a folder's name, which mentions the head only if that learns a distribution."""
    return s.head.upper() * HEADS[s.head].distributional
