"""A trained agent, rebuilt from its run's own settings."""

import numpy as np

from agent import games
from agent.envs.factory import env_spec
from agent.envs.gymnasium_view import GymnasiumView
from agent.modes.trained import TrainedRun
from settings import UsageError
from utils import machine
from utils.game_records import GAME_TAGS
from utils.tensorflow_loader import load_tensorflow


class Policy:
    """A trained agent in a finalized graph of its own."""

    def __init__(self, run: TrainedRun, saliency: bool = False) -> None:
        self.settings, self.step = run.settings, run.step
        self.spec = env_spec(games.as_evaluated(run.settings))
        self.action_names = self.spec.action_names
        load_tensorflow(bool(run.settings.onednn) and machine.is_x86())
        from agent import build
        from agent.policy import GreedyPolicy
        from utils.summaries import Scalars
        from utils.utility import Utility

        self.session = build.make_session(run.settings.threads or 1)
        self.utility = Utility(run.output)
        with self.session.graph.as_default():
            graph = build.make_acting_graph(run.settings, self.spec)
            self.saliency = graph.build_saliency() if saliency else None
            self.game_summary = Scalars(GAME_TAGS.values())
            self.utility.build_savers(graph.variables)
        self.session.graph.finalize()
        self.utility.play_saver.restore(self.session, run.weights)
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
        return GymnasiumView(games.as_evaluated(self.settings))

    def close(self) -> None:
        self.utility.close()
        self.session.close()
