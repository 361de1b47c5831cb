"""A saved agent, ready to act."""

from __future__ import annotations

from typing import Any

import gymnasium as gym
import numpy as np

from agent.envs import making
from agent.envs.factory import check_playable, env_spec
from agent.envs.gymnasium_view import GymnasiumView
from agent.evaluation.protocol import Protocol
from agent.evaluation.saved_agent import SavedAgent
from agent.evaluation.state_reader import StateReader
from agent.networks.acting import ActingGraph
from agent.networks.forward import Outputs
from agent.networks.session import make_session
from settings import UsageError
from utils.system import machine
from utils.system.tensorflow_loader import load_tensorflow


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
            graph = ActingGraph.alone(s, spec.layout, spec.action_layout)
            self.saliency = graph.build_saliency() if saliency else None
            self._utility.build_savers(graph.variables)
            self._utility.build_play_summary()
        self.session.graph.finalize()
        self._utility.play_saver.restore(self.session, agent.weights)
        self.prediction, self.network = graph.prediction, graph.forward(self.session)
        self.head = graph.head
        self._states = StateReader(spec, s.frame_stack)
        self._hidden = np.zeros((1, s.hidden_size), np.float32)

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action, as the env's `step` takes it. `mask` may be the env's `info`."""
        state = self._states.one(observation, mask, remember=True)
        outputs = self.network(state[None], self._hidden)
        self._hidden = outputs.hidden
        return self.spec.own_action(outputs.policy(self.spec.action_layout).mode()[0])

    def q_values(self, states: Any, mask: Any = None) -> np.ndarray:
        """[actions] for one state or observation, and [batch, actions] for a batch of them.

        An actor-critic has no Q, and gives its logits."""
        if self.spec.action_layout.num_continuous:
            raise UsageError("continuous actions have no list of Q values; call the policy itself")
        return self._outputs(states, mask).q

    def probabilities(self, states: Any, mask: Any = None) -> np.ndarray:
        """An actor-critic's chance of each action, or of each option of each discrete part."""
        if not self.spec.action_layout.choices:
            raise UsageError("continuous actions have no probabilities; call the policy itself")
        if not self.head.is_policy:
            raise UsageError("only an actor-critic has probabilities; this agent has q_values")
        policy = self._outputs(states, mask).policy(self.spec.action_layout)
        return np.asarray(policy.probabilities())

    def value(self, states: Any, mask: Any = None) -> np.ndarray:
        """The critic's value of each state, or its best Q."""
        if not self.head.has_value:
            raise UsageError(
                "this agent's play weights hold its actor alone, so it has no value estimate"
            )
        return self._outputs(states, mask).value

    def reset(self) -> None:
        """Call at each game's start, if it is recurrent or stacks single observations itself."""
        self._states.forget()
        self._hidden = np.zeros_like(self._hidden)

    def make_env(self) -> gym.Env[Any, Any]:
        """The run's game as a Gymnasium env, whose observations this policy takes."""
        check_playable(env := self.protocol.env)
        if self.spec.layout.vector:  # No one array can hold its states.
            return making.make(env.env, env.env_kwargs, env.wrappers)
        return GymnasiumView(env)

    def close(self) -> None:
        self._utility.close()
        self.session.close()

    def _outputs(self, states: Any, mask: Any) -> Outputs:
        """Under the present hidden state, which they leave as it is."""
        batch, single = self._states.one_or_many(states, mask)
        outputs = self.network(batch, self._hidden.repeat(len(batch), axis=0))
        return outputs.row(0) if single else outputs
