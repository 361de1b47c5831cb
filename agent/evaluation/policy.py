"""Greedy policies: on the trainer's own graph, or rebuilt from a run folder."""

from __future__ import annotations

import copy
from typing import Any

import gymnasium as gym
import numpy as np

from agent.envs import making
from agent.envs.factory import env_spec
from agent.envs.gymnasium_view import GymnasiumView
from agent.evaluation.protocol import Protocol
from agent.evaluation.saved_agent import SavedAgent
from agent.evaluation.state_reader import StateReader
from agent.networks.acting import ActingGraph
from agent.networks.session import make_session, run_padded
from utils.system import machine
from utils.system.tensorflow_loader import load_tensorflow, tf, v1


class GreedyPolicy:
    """The play weights, with no noise."""

    def __init__(self, session: v1.Session, graph: ActingGraph) -> None:
        self.session, self.graph = session, graph

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self.fetch(self.graph.prediction.q, states)

    def fetch(self, tensor: tf.Tensor, states: np.ndarray) -> np.ndarray:
        return run_padded(lambda x: self.session.run(tensor, self.graph.states.feed(x)), states)


class Policy:
    """A saved agent in a finalized graph of its own."""

    def __init__(self, agent: SavedAgent, saliency: bool = False) -> None:
        self.settings = s = agent.settings
        self.step, self.protocol = agent.step, Protocol.of(s)
        self.spec = spec = env_spec(self.protocol.env)
        self.action_names = spec.action_names
        load_tensorflow(bool(s.onednn) and machine.is_x86())

        self.session, self._utility = make_session(s.threads or 1), agent.output
        with self.session.graph.as_default():
            graph = ActingGraph.alone(s, spec.layout, spec.num_actions)
            self.saliency = graph.build_saliency() if saliency else None
            self._utility.build_savers(graph.variables)
            self._utility.build_play_summary()
        self.session.graph.finalize()
        self._utility.play_saver.restore(self.session, agent.weights)
        self.greedy = GreedyPolicy(self.session, graph)
        self._states = StateReader(spec, s.frame_stack)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action, as the env's `step` takes it. `mask` may be the env's `info`."""
        state = self._states.one(observation, mask, remember=True)
        return copy.copy(self.spec.own_action(int(self.greedy.q_values(state[None]).argmax())))

    def q_values(self, states: Any, mask: Any = None) -> np.ndarray:
        """[actions] for one state or observation, and [batch, actions] for a batch of them."""
        batch, single = self._states.one_or_many(states, mask)
        q = self.greedy.q_values(batch)
        return np.asarray(q[0] if single else q)

    def reset(self) -> None:
        """Call at each game's start, where the policy has to stack single observations itself."""
        self._states.forget()

    def make_env(self) -> gym.Env[Any, Any]:
        """The run's game as a Gymnasium env, whose observations this policy takes."""
        env = self.protocol.env
        if self.spec.layout.vector:  # No one array can hold its states.
            return making.make(env.env, env.env_kwargs, env.wrappers)
        return GymnasiumView(env)

    def close(self) -> None:
        self._utility.close()
        self.session.close()
