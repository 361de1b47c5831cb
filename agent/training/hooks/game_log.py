"""One row in log.csv for every finished game, and its summaries in TensorBoard."""

from __future__ import annotations

import contextlib
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from agent.algorithms.updater import Totals
from agent.envs.vector import FinishedGame
from agent.networks.calls import RepeatedCalls
from agent.training.callbacks import Callbacks
from agent.training.hooks.base import Hook
from agent.training.loop import Position, Round
from utils.logs.game_records import GAME_TAGS, RECENT_GAMES, info_column, info_tag, is_plotted
from utils.logs.summaries import Scalars
from utils.system.machine import LoadMeter
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_TAGS = GAME_TAGS | {
    "average_score": "episode/average_reward",
    "duration": "episode/duration",
    "epsilon": "episode/epsilon",
    "total_loss": "episode/total_loss",
    "average_loss": "episode/average_loss",
    "updates": "episode/updates",
    "cpu_percent": "system/cpu_percent",
    "memory_mb": "system/memory_mb",
    "steps_per_second": "system/steps_per_second",
}
COLUMNS = ("step", "episode", *_TAGS, "truncated", "seconds")


class GameLog(Hook):
    state_key = "game_log"

    def __init__(
        self,
        utility: Utility,
        session: v1.Session,
        epsilon: Callable[[int], float],
        num_envs: int,
        info_names: list[str],
        callbacks: Callbacks,
    ) -> None:
        self._callbacks = callbacks
        self._info_scalars = {name: Scalars([info_tag("info", name)]) for name in info_names}
        self._run, self._epsilon = RepeatedCalls(session), epsilon
        self._log = utility.game_log(COLUMNS)
        self._scalars = Scalars(_TAGS.values())
        self._recent: deque[float] = deque(maxlen=RECENT_GAMES)
        self._earlier_seconds, self._started = 0.0, time.monotonic()
        self._at_game_start = [(0.0, 0.0, 0.0)] * num_envs  # Each env's `_counters`.

    @property
    def average(self) -> float | None:
        return math.fsum(self._recent) / len(self._recent) if self._recent else None

    def start(self, writer: v1.summary.FileWriter, position: Position) -> None:
        self._writer, self._started = writer, time.monotonic()
        self._load = LoadMeter(position.step)
        self._log.rewind(position.step)

    def after_round(self, record: Round) -> None:
        rows = list(self._rows(record)) if record.finished else []
        self._log.extend(rows)
        for game, row in zip(record.finished, rows, strict=True):
            self._callbacks.tell("on_game", row)
            if is_plotted(row["step"], row["episode"]):
                self._plot(game, row)

    def begin_games(self, position: Position) -> None:
        """For a resume at which the saved games could not be restored."""
        self._at_game_start = [self._counters(position.totals)] * len(self._at_game_start)

    def get_state(self) -> dict[str, Any]:
        return {
            "seconds": self._seconds(),
            "recent": list(self._recent),
            "at_game_start": np.array(self._at_game_start),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._earlier_seconds, self._started = state["seconds"], time.monotonic()
        self._recent.extend(state["recent"])
        self._at_game_start = list(map(tuple, state["at_game_start"].tolist()))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # On a full disk this would hide the first error.
            self._log.flush()

    def _rows(self, record: Round) -> Iterator[dict[str, Any]]:
        load, counters = self._load.read(record.after.step), self._counters(record.after.totals)
        seconds, loss_sum, updates_made = counters
        for episode, game in enumerate(record.finished, start=record.before.games + 1):
            # Each env's step has a number of its own, as TensorBoard keeps one point a step.
            step = record.before.step + game.env_index + 1
            began, loss_before, updates_before = self._at_game_start[game.env_index]
            loss, updates = loss_sum - loss_before, updates_made - updates_before
            self._at_game_start[game.env_index] = counters
            self._recent.append(game.score)
            row = {
                **load,
                "step": step,
                "episode": episode,
                "score": game.score,
                "length": game.length,
                "average_score": self.average,
                # This is several times faster than `round(x, 3)`.
                "duration": round(1000 * (seconds - began)) / 1000,
                "epsilon": self._epsilon(step),
                "total_loss": loss,
                "average_loss": loss / max(updates, 1),
                "updates": updates,
                "truncated": game.truncated,
                "seconds": round(1000 * seconds) / 1000,
            }
            if game.shaped_return is not None:
                row["shaped_return"] = game.shaped_return
            for name, value in game.info.items():
                row[info_column(name, row)] = value
            yield row

    def _plot(self, game: FinishedGame, row: dict[str, Any]) -> None:
        feed = self._scalars.feed({tag: row[column] for column, tag in _TAGS.items()})
        ops = [self._scalars.op]
        for name, value in game.info.items():
            ops.append(self._info_scalars[name].op)
            feed |= self._info_scalars[name].feed({info_tag("info", name): value})
        for summary in self._run(ops, feed):
            self._writer.add_summary(bytes(summary), row["step"])

    def _seconds(self) -> float:
        """Of training, over all invocations."""
        return self._earlier_seconds + time.monotonic() - self._started

    def _counters(self, totals: Totals) -> tuple[float, float, float]:
        return self._seconds(), float(totals.loss_sum), float(totals.updates)
