"""Greedy policies: on the trainer's own graph, or rebuilt from a run folder."""

from __future__ import annotations

import numpy as np

from agent.envs.factory import env_spec
from agent.envs.gymnasium_view import GymnasiumView
from agent.evaluation.protocol import Protocol
from agent.evaluation.saved_agent import SavedAgent
from agent.networks.acting import ActingGraph
from agent.networks.session import make_session, run_padded
from settings import UsageError
from utils.system import machine
from utils.system.tensorflow_loader import load_tensorflow, tf, v1


class GreedyPolicy:
    """The play weights, with no noise."""

    def __init__(self, session: v1.Session, graph: ActingGraph) -> None:
        self.session, self.graph = session, graph

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self.fetch(self.graph.prediction.q, states)

    def fetch(self, tensor: tf.Tensor, states: np.ndarray) -> np.ndarray:
        return run_padded(lambda x: self.session.run(tensor, {self.graph.states: x}), states)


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
            graph = ActingGraph.alone(s, spec.state_shape(s.frame_stack), spec.num_actions)
            self.saliency = graph.build_saliency() if saliency else None
            self._utility.build_savers(graph.variables)
            self._utility.build_play_summary()
        self.session.graph.finalize()
        self._utility.play_saver.restore(self.session, agent.weights)
        self.greedy = GreedyPolicy(self.session, graph)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """[batch, actions] for a batch of preprocessed, stacked states."""
        states = np.asarray(states)
        if self.spec.is_image and states.dtype.kind == "f" and states.max(initial=0) <= 1:
            # Scaled as Gymnasium's scale_obs does it; fed as bytes they would all turn black.
            states = np.rint(states * 255) if (states % 1).any() else states
        return self.greedy.q_values(states)

    def __call__(self, observation: np.ndarray) -> int:
        """The greedy action for one state; Gymnasium's frames-first stacks work too."""
        state, shape = np.asarray(observation), self.spec.state_shape(self.settings.frame_stack)
        if state.shape != shape and state.ndim > 1 and len(state) == self.settings.frame_stack:
            frames = [np.atleast_3d(frame) if self.spec.is_image else frame for frame in state]
            state = np.concatenate(frames, axis=-1)
        if state.shape != shape:
            raise UsageError(
                f"this agent takes states of shape {shape}, not {np.shape(observation)}; "
                "policy.make_env() gives those"
            )
        return int(self.q_values(state[None]).argmax())

    def make_env(self) -> GymnasiumView:
        """The run's game, with its preprocessing, as a Gymnasium env."""
        return GymnasiumView(self.protocol.env)

    def close(self) -> None:
        self._utility.close()
        self.session.close()
