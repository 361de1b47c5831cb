"""All the watchers, started, fed and saved as one."""

from typing import Any

from tensorflow.compat import v1

from agent.envs.batch import Outcome
from agent.graph.training import TrainingGraph
from agent.loop import Loop
from agent.modes.watchers.curves import Curves
from agent.modes.watchers.filming import Filming
from agent.modes.watchers.game_log import GameLog
from agent.modes.watchers.judge import Judge
from agent.modes.watchers.traces import write_traces
from agent.policy import GreedyPolicy
from settings import Settings
from utils.utility import Utility


class Watchers:
    def __init__(
        self,
        settings: Settings,
        loop: Loop,
        session: v1.Session,
        graph: TrainingGraph,
        utility: Utility,
    ) -> None:
        """Adds their summary ops to the default graph."""
        self._loop, self._session, self._folder = loop, session, utility.folder
        self.game_log = GameLog(settings, loop, session, utility.folder)
        self.curves = Curves(settings, loop, session, graph)
        self.judge = Judge(settings, GreedyPolicy(session, graph.acting), utility.folder)
        self.filming = Filming(settings, loop, utility.monitor_dirs["train"])

    def start(self, writer: v1.summary.FileWriter) -> None:
        self._writer = writer
        self.game_log.start(writer)
        self.curves.start(writer)
        self.judge.start(writer)
        self.filming.start()

    def after_round(self, outcome: Outcome) -> None:
        self.game_log.after_round(outcome)
        self.curves.after_round()
        self.filming.after_round(outcome)
        write_traces(self._loop, self._session, self._writer, self._folder.traces)

    def sync_logs(self) -> None:
        """A checkpoint must not reach the disk before the rows that lead up to it."""
        self.game_log.log.sync()
        self.judge.log.sync()

    def get_state(self) -> dict[str, Any]:
        return {
            "game_log": self.game_log.get_state(),
            "curves": self.curves.get_state(),
            "judge": self.judge.get_state(),
        }

    def set_state(self, state: dict[str, Any], new_games: bool) -> None:
        self.game_log.set_state(state["game_log"], new_games)
        self.curves.set_state(state["curves"])
        self.judge.set_state(state["judge"])

    def close(self) -> None:
        self.filming.close()
