"""The trained agents that come with qarcade. Each is a run folder that is only ever read."""

from pathlib import Path

from agent.envs import ids
from settings import UsageError
from utils.run_folder.layout import SUITE_AGENTS


def agent_for(env: str | None) -> Path:
    """That of the game, however it is spelled. No `env` means Pong."""
    suite = sorted(SUITE_AGENTS.glob("*"))
    for root in suite:
        if ids.game_of(root.name) == ids.game_of(env or "Pong"):
            return root
    games = ", ".join(root.name for root in suite)
    raise UsageError(f"qarcade ships no trained agent for --env={env}; there is one for {games}")


def output_of(root: Path) -> Path | None:
    """Where in --data_dir a shipped agent's videos and scores go. None for any other folder."""
    root = root.resolve()
    return Path("pretrained", root.name) if root.parent == SUITE_AGENTS else None
