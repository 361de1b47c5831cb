"""--mode=play: plays whole games and records a video of each."""

import contextlib
import statistics
from typing import Any

from agent.evaluation.policy import Policy
from agent.evaluation.recording import Showing, record_games
from agent.runs.command import Command
from agent.runs.finding import find_agent
from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import user_path
from utils.system import files

DEFAULT_GAMES = 3


def run(command: Command) -> int:
    play(command)
    return 0


def play(command: Command) -> list[dict[str, Any]]:
    options, agent = command.options, find_agent(command)
    usual = agent.output.monitor_dirs["play"] / (agent.other_task and f"on{agent.other_task}")
    folder = user_path(options.out) if options.out else usual
    if folder.is_file() or folder.suffix.lower() in (".mp4", ".gif"):
        raise UsageError(f"--out={folder} must be a folder: play writes one file for each episode")
    try:
        files.check_writable(folder / "video")
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}; give another --out"
        ) from None
    count = agent.settings.episodes or (1 if options.pretrained else DEFAULT_GAMES)
    with contextlib.closing(Policy(agent, options.saliency)) as policy:
        if options.saliency and not policy.spec.is_image:
            raise UsageError(f"--saliency needs images, and {agent.settings.env} gives none")
        console.say(f"Playing {agent}\nRules: {console.listing(policy.protocol.describe())}")
        show = Showing(options.render, options.overlay, options.gif)
        games = record_games(policy, agent, show, folder, count)
    mean = statistics.fmean(game["score"] for game in games)
    console.say(f"Mean score: {mean:.2f} over {console.count(count, 'episode')}")
    return games
