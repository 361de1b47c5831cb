"""Finds a trained run and rebuilds its agent from the run's own settings."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agent import games
from agent.envs.factory import env_spec
from agent.envs.gymnasium_view import GymnasiumView
from agent.envs.user_module import check_named_by_run
from agent.modes.selection import ruling_out
from settings import SPECS, Evaluation, Options, Settings, UsageError, show
from utils import layout, machine
from utils.layout import RunFolder
from utils.play_checkpoints import PlayCheckpoints
from utils.run_record import RunRecord
from utils.run_search import latest_run
from utils.tensorflow_loader import load_tensorflow
from utils.values import parse_number


@dataclass(frozen=True)
class TrainedRun:
    source: RunFolder
    output: RunFolder  # Differs from `source` for a run under --in_dir.
    settings: Settings
    step: int
    weights: dict[str, bytes]


def find(options: Options, given: dict[str, Any]) -> TrainedRun:
    """Learning flags only select among runs; --eval_* flags change how the run is played."""
    which = options.checkpoint.strip().lower()
    if which not in ("latest", "best"):
        try:
            which = str(parse_number("checkpoint", which, whole=True))
        except UsageError:
            raise UsageError(f"--checkpoint={which!r} is not latest, best or a step") from None
    source, output = _folders(options, given)
    saved = RunRecord.read(source).settings
    if names := ruling_out(saved, given):
        others = ", ".join(f"--{name}={show(getattr(saved, name))}" for name in names)
        raise UsageError(f"{source.root} has {others}, not what was asked for")
    if "env" not in given:
        check_named_by_run(saved.env, source.root)
    changes = {name: value for name, value in given.items() if SPECS[name].group is Evaluation}
    # Acting on a few states gains nothing from threads, and must not starve a live trainer.
    settings = dataclasses.replace(saved, **changes, threads=given.get("threads") or 1)
    games.as_evaluated(settings)
    return TrainedRun(source, output, settings, *PlayCheckpoints(source.play_dir).load(which))


class Policy:
    """A trained agent in a finalized graph of its own."""

    def __init__(self, run: TrainedRun, saliency: bool = False) -> None:
        self.settings, self.step = run.settings, run.step
        self.spec = env_spec(run.settings)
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
            self.game_summary = Scalars(["episode/reward", "episode/length"])
            self.utility.build_savers(graph.variables)
        self.session.graph.finalize()
        self.utility.play_saver.restore(self.session, run.weights)
        self.greedy = GreedyPolicy(self.session, graph)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """[batch, actions] for a batch of preprocessed, stacked states."""
        return self.greedy.q_values(np.asarray(states))

    def __call__(self, observation: np.ndarray) -> int:
        """The greedy action for one state; Gymnasium's frames-first stacks work too."""
        state, shape = np.asarray(observation), self.spec.state_shape(self.settings.frame_stack)
        if state.shape != shape and state.shape[:1] == (self.settings.frame_stack,):
            state = np.concatenate(
                [np.atleast_3d(x) if self.spec.is_image else x for x in state], -1
            )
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


def _folders(options: Options, given: dict[str, Any]) -> tuple[RunFolder, RunFolder]:
    roots = layout.data_roots(options)
    if options.pretrained:
        if options.run_dir:
            raise UsageError("--pretrained and --run_dir each name a run; give one")
        return RunFolder(layout.PRETRAINED), RunFolder.under(options, Path("pretrained"))
    if options.run_dir:
        source = RunFolder.named_by(options)
        relative = layout.path_within(source.root, roots[0])
        if options.in_dir and relative and not source.settings_file.exists():
            source = RunFolder(roots[1] / relative)
        if not options.in_dir:
            return source, source
    else:

        def matches(root: Path, settings: Settings) -> bool:
            return options.run_name in ("", root.name) and not ruling_out(settings, given)

        source = latest_run(roots, matches)
    relatives = (layout.path_within(source.root, root) for root in reversed(roots))
    relative = next((path for path in relatives if path is not None), None)
    return source, source if relative is None else RunFolder.under(options, relative)
