"""The trained agents that come with qarcade. Each is a run folder that is only ever read."""

from pathlib import Path

from agent.envs import ids
from settings import UsageError
from utils.run_folder.layout import PRETRAINED, SUITE_AGENTS, RunFolder
from utils.utility import Utility


def agent_for(env: str | None) -> Path:
    """That of the very id if there is one, and otherwise that game's. No `env` means Pong."""
    if env is None:
        return PRETRAINED
    suite = sorted(SUITE_AGENTS.glob("*"))
    envs = {
        root: Utility(RunFolder(root)).read_record().settings.env for root in [PRETRAINED, *suite]
    }
    of_the_game = [root for root in envs if ids.game_of(envs[root]) == ids.game_of(env)]
    if not of_the_game:
        games = ", ".join(root.name for root in suite)
        raise UsageError(f"no trained agent comes for --env={env}; there is one for {games}")
    return max(of_the_game, key=lambda root: ids.selects(env, envs[root]))


def output_of(root: Path) -> Path | None:
    """Where in --data_dir a shipped agent's videos and scores go. None for any other folder."""
    root = root.resolve()
    if root.parent == SUITE_AGENTS:
        return Path("pretrained", root.name)
    return Path("pretrained") if root == PRETRAINED else None
