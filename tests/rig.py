"""An algorithm's graph, with no env or memory around it."""

import numpy as np
from tensorflow.compat import v1

from agent.action_layout import ActionLayout
from agent.algorithms import algorithm_of
from agent.algorithms.base import Context
from agent.memory.store import FrameStore
from agent.networks.session import make_session
from agent.states import Layout, Part
from agent.training.sharing import OneThread, TwoThreads
from settings import Settings
from utils.checkpoints.saver import assign
from utils.system.stopwatch import Stopwatch

ACTIONS, BATCH, NOISE_SEED = 3, 5, 11
SMALL = dict(
    layers="6:tanh 5:tanh", frame_stack=1, atoms=7, v_min=-2.0, v_max=2.0, quantiles=4,
    iqn_samples=3,
    bins=9, bin_limit=3.0, munchausen_temperature=0.4, munchausen_clip=-0.6, huber_delta=0.7,
)  # fmt: skip


class Rig:
    """A graph with random weights, different in every network, and one random batch."""

    def __init__(
        self, shape=(4,), randomise=True, store=None, beside=False, actions=None, **settings
    ):
        self.settings, self.rng = (
            Settings(**SMALL | dict(replay_size=100) | settings),
            np.random.default_rng(0),
        )
        depth = shape[-1] // self.settings.frame_stack
        frame = Part((*shape[:-1], depth), "uint8" if len(shape) == 3 else "float32")
        store = store or FrameStore(9, 1, 1, frame.shape, np.dtype(frame.dtype))
        actions = actions or ActionLayout.numbered(ACTIONS)
        self.session = make_session(1)
        with self.session.graph.as_default():
            self.threads = TwoThreads(self.session) if beside else OneThread()
            rngs = np.random.default_rng(0), self.rng
            context = Context(
                self.session, Layout(frame), actions, store, *rngs, Stopwatch(), self.threads
            )
            self.algorithm = algorithm_of(self.settings)(self.settings, context)
            self.model, self.objective = self.algorithm.model, self.algorithm.model.objective
            self.session.run(v1.global_variables_initializer())
            unsaved = {v.op.name for v in v1.local_variables()}
            weights = {v.op.name: v for v in v1.trainable_variables()}
            self.variables = {name: v for name, v in weights.items() if name not in unsaved}
        self.variables |= self.model.inputs.variables
        for name, variable in self.variables.items() if randomise else ():
            self.assign(name, self.rng.normal(0, 0.5, variable.shape))
        draw = (
            self.rng.normal if len(shape) == 1 else lambda size: self.rng.integers(256, size=size)
        )
        self.batch = dict(
            states=draw(size=(BATCH, *shape)), next_states=draw(size=(BATCH, *shape)),
            actions=np.array([0, 1, 2, 1, 0]), next_actions=np.array([2, 0, 1, 1, 0]),
            rewards=np.array([1, -3, 0.3, 0, 2.5]), discounts=np.array([0.9, 0.5, 0, 0.99, 0.81]),
            weights=np.array([1, 0.2, 0.5, 0.9, 0.1]),
        )  # fmt: skip

    def assign(self, name, value):
        assign(self.session, self.variables, {name: value})

    def weights(self):
        return {name: x.astype(float) for name, x in self.session.run(self.variables).items()}

    def run(self, fetches, seed=NOISE_SEED):
        feed = self.model.feed(self.batch)
        feed |= {self.model.noise_seed: seed, self.model.learning_rate: 0.01}
        return self.session.run(fetches, feed)
