"""The `qarcade` command and the Python API. docs/python.md describes both."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Our top-level names are generic. Looking here first keeps a user's own utils.py out of the way.
sys.path.insert(0, str(Path(__file__).resolve().parent))
try:
    import agent  # noqa: F401
    from agent.algorithms.a2c import A2C
    from agent.algorithms.base import Algorithm
    from agent.algorithms.dqn import DQN
    from agent.algorithms.dqn_lambda import DQNLambda
    from agent.algorithms.on_rollouts import RolloutAlgorithm
    from agent.algorithms.ppo import PPO
    from agent.algorithms.pqn import PQN
    from agent.algorithms.q_learning import QLearning
    from agent.algorithms.sac import SAC
    from agent.algorithms.sarsa import SARSA
    from agent.memory.returns import Batch, n_step_batch
    from agent.networks.heads.base import Head, Loss, Prediction, Returns, mix
    from agent.networks.heads.categorical import CategoricalHead
    from agent.networks.heads.histogram import HistogramHead
    from agent.networks.heads.implicit_quantile import ImplicitQuantileHead
    from agent.networks.heads.policy import PolicyHead
    from agent.networks.heads.quantile import QuantileHead
    from agent.networks.heads.scalar import ScalarHead
    from agent.networks.heads.squashed import SquashedHead
    from agent.networks.layer_list import Layer
    from agent.networks.optimizers.adam import Adam
    from agent.networks.optimizers.base import Optimizer, slot
    from agent.networks.optimizers.radam import RAdam
    from agent.networks.optimizers.rmsprop import RMSProp
    from agent.networks.optimizers.soap import SOAP
    from agent.networks.torsos.base import Torso
    from agent.networks.torsos.impala import Impala
    from agent.training.callbacks import Callback
    from main import main
    from settings import PARTS, RunError, Settings, UsageError
    from utils.run_folder.layout import PRETRAINED, RunFolder, user_path
finally:
    del sys.path[0]

# The rest takes seconds to import, so it waits for its first use.
if TYPE_CHECKING:
    from agent.evaluation.policy import Policy
    from agent.runs.command import Command
    from utils.utility import Utility

__all__ = [  # noqa: RUF022 (grouped by subject)
    "PRETRAINED", "Callback", "RunError", "RunFolder", "Settings", "UsageError", "Utility",
    "curves", "evaluate", "export", "load_policy", "main", "play", "pretrained", "record", "report",
    "train",
    # For parts of your own; see docs/own-parts.md.
    "Algorithm", "QLearning", "RolloutAlgorithm", "DQN", "DQNLambda", "SARSA", "PQN", "A2C", "PPO",
    "SAC", "Batch", "n_step_batch",
    "Head", "ScalarHead", "HistogramHead", "CategoricalHead", "QuantileHead",
    "ImplicitQuantileHead", "PolicyHead", "SquashedHead", "Loss", "Prediction", "Returns", "mix",
    "Torso", "Impala", "Layer",
    "Optimizer", "Adam", "RAdam", "RMSProp", "SOAP", "slot",
]  # fmt: skip
_Path = str | os.PathLike[str]


def train(callbacks: Iterable[Callback] = (), **flags: Any) -> Path:
    """Trains or continues the run that these flags name, and returns its folder."""
    from agent.runs import launch

    listed = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    result = launch.train(_command(flags), callbacks=listed)
    if result.signal:
        raise KeyboardInterrupt
    return result.folder.root


def evaluate(run_dir: _Path, **flags: Any) -> dict[str, Any]:
    """Evaluates a run, writes its evaluation.json and returns the same."""
    from agent.evaluation.scoring import score
    from agent.runs.finding import find_agent

    command = _command(flags | {"run_dir": run_dir, "mode": "evaluate"})
    return score(find_agent(command), command.options.out)


def load_policy(run_dir: _Path, checkpoint: str | int = "latest", **flags: Any) -> "Policy":
    from agent.evaluation.policy import Policy
    from agent.runs.finding import find_agent

    return Policy(find_agent(_command(flags | {"run_dir": run_dir, "checkpoint": str(checkpoint)})))


def pretrained(env: str) -> Path:
    """The run folder of the agent that ships for a game."""
    from agent.runs import shipped

    return shipped.agent_for(env)


def play(run_dir: _Path, **flags: Any) -> list[dict[str, Any]]:
    """Records games. Returns each one's score, length and files."""
    from agent.modes import play as mode

    return mode.play(_command(flags | {"run_dir": run_dir, "mode": "play"}))


def record(dataset: _Path, controller: Callable[[Any], Any] | None = None, **flags: Any) -> Path:
    """Adds episodes to a Minari dataset, and returns its folder.

    They are played by `controller`, a function from observation to action, or else by the agent
    that the flags name, or with `human=True` by you."""
    from agent.modes import record as mode

    return mode.record(_command(flags | {"dataset": dataset, "mode": "record"}), controller)


def export(run_dir: _Path, out: _Path = "", **flags: Any) -> Path:
    """Writes a SavedModel, an ONNX file if `out` ends so, or `format="run"`; returns its path."""
    from agent.modes.export import write_export

    return write_export(_command(flags | {"run_dir": run_dir, "out": out, "mode": "export"}))


def report(data_dir: _Path = "./data", **flags: Any) -> Path:
    """Writes the page on the runs under `data_dir`, and returns its path."""
    from agent.runs.reporting import report_on_selected

    return report_on_selected(_command(flags | {"data_dir": data_dir, "mode": "report"}))


def curves(run_dir: _Path) -> dict[str, dict[str, list[Any]]]:
    """The columns of the run's `games` and `evaluations`. None stands where a row has no value."""
    from utils.utility import Utility

    utility = Utility(RunFolder(user_path(os.fspath(run_dir))))
    utility.read_record()  # Refuses a folder that is no run.
    return {
        "games": utility.game_log(()).columns(),
        "evaluations": utility.evaluation_log(()).columns(),
    }


def __getattr__(name: str) -> Any:
    if name != "Utility":
        raise AttributeError(f"module 'qarcade' has no attribute {name!r}")
    from utils.utility import Utility

    return Utility


def _command(flags: dict[str, Any]) -> "Command":
    from agent.envs.making import register_factory
    from agent.runs import rules
    from agent.runs.command import Command
    from utils.cli.values import parse_value

    for name in ("env", "eval_env"):
        if callable(flags.get(name)) or hasattr(flags.get(name), "unwrapped"):
            flags = flags | {name: register_factory(flags[name])}
    for name in flags.keys() & set(PARTS):
        kind, own = flags[name] if isinstance(flags[name], tuple) else (flags[name], {})
        if isinstance(kind, type):
            flags = flags | {name: rules.TABLES[name].name_of(kind, own)}
    for name in ("env_kwargs", "eval_env_kwargs"):
        if isinstance(flags.get(name), dict):
            try:
                flags = flags | {name: json.dumps(flags[name])}
            except TypeError as error:
                instead = name.removesuffix("_kwargs")
                raise UsageError(f"{name}: {error}; pass {instead}= a function instead") from None
    for name in ("eval_env_kwargs", "eval_wrappers"):
        if isinstance(flags.get(name), str):  # "none" means none at all, as on the command line.
            flags = flags | {name: parse_value(name, flags[name])}
    for name in ("wrappers", "eval_wrappers", "info_keys"):
        if isinstance(flags.get(name), list | tuple):
            words = [
                f"{x.__module__}:{x.__name__}" if isinstance(x, type) else x for x in flags[name]
            ]
            flags = flags | {name: ",".join(map(str, words))}
    if isinstance(flags.get("dataset"), os.PathLike):  # A relative path may look like an id.
        flags = flags | {"dataset": Path(flags["dataset"]).absolute()}
    return Command.parse(
        {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in flags.items()}
    )
