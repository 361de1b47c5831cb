"""--mode=record: episodes of an agent, a person or a function, added to a Minari dataset."""

import contextlib
import dataclasses
import os
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.datasets.folder import is_path
from agent.datasets.writing import DatasetWriter
from agent.evaluation.collecting import AgentPlayer, Amount, ControllerPlayer, Player, collect
from agent.evaluation.human import Human
from agent.evaluation.policy import Policy
from agent.evaluation.protocol import Protocol
from agent.runs.command import Command
from agent.runs.finding import find_agent
from agent.runs.new_settings import new_settings
from settings import UsageError
from utils.cli import console

DEFAULT_EPISODES = 10
_MAKING = "env_kwargs", "wrappers"


def run(command: Command) -> int:
    record(command)
    return 0


def record(command: Command, controller: Callable[[Any], Any] | None = None) -> Path:
    """Returns the dataset's folder."""
    flags, options = dict(command.flags), command.options
    name, steps = flags.pop("dataset", ""), flags.pop("steps", None)
    if not name:
        raise UsageError("--mode=record needs --dataset, such as --dataset=pong/mine-v0")
    if options.floyd and not is_path(name) and "MINARI_DATASETS_PATH" not in os.environ:
        raise UsageError(
            "with --floyd, a dataset in the job's home folder is not kept; give "
            f"--dataset={options.data_dir}/{name}"
        )
    if options.keys and not options.human:
        raise UsageError("--keys needs --human")
    usual = None if steps or options.human else DEFAULT_EPISODES
    amount = Amount(flags.get("episodes") or usual, steps)

    with contextlib.ExitStack() as cleanup:
        command = dataclasses.replace(command, flags=flags)
        protocol, player, who = _choose_player(command, controller, cleanup)
        writer = cleanup.enter_context(DatasetWriter(name, who))
        console.say(f"Recording {who} on {protocol.env.env}, into {writer.root}")
        scores = collect(writer, protocol, player, amount, options.render)
    if scores:
        mean, added = statistics.fmean(scores), console.count(len(scores), "episode")
        console.say(f"Added {added}, with a mean score of {mean:.2f}")
    console.say(f"{name} holds {console.count(writer.episodes, 'episode')}, {writer.steps:,} steps")
    if writer.episodes:
        made_by = [f"--{x}={value}" for x in _MAKING if (value := getattr(protocol.env, x))]
        env = [f"--env={protocol.env.env}", *made_by] if made_by or ":" in protocol.env.env else []
        console.say(f"Learn from it: {console.command(f'--dataset={name}', *env)}")
    return writer.root


def _choose_player(
    command: Command, controller: Callable[[Any], Any] | None, cleanup: contextlib.ExitStack
) -> tuple[Protocol, Player, str]:
    """The rules of play, the player, and what the dataset calls the player."""
    options = command.options
    if not (options.human or controller):
        agent = find_agent(command)
        policy = cleanup.enter_context(contextlib.closing(Policy(agent)))
        s = agent.settings
        who = f"qarcade's {s.algorithm} at step {agent.step:,}"
        return policy.protocol, AgentPlayer(policy.protocol, policy.network), who
    if options.run_dir or options.pretrained or (options.human and controller):
        raise UsageError(
            "only one of a trained agent, --human and a controller can play; give one, and name "
            "--env"
        )
    # Only the env's settings matter. PPO takes every kind of action, and has a key for each part.
    rules, _ = new_settings({"algorithm": "ppo"} | command.flags)
    protocol = Protocol.of(rules)
    if controller:
        return protocol, ControllerPlayer(controller), "a controller"
    return protocol, Human(protocol.env.env, options.keys), "a person"
