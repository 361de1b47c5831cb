"""A Python program's view of training."""

from collections.abc import Sequence
from typing import Any


class Callback:
    """Override any of these. One that returns True stops the run, which is then saved."""

    def on_start(self, run: dict[str, Any]) -> bool | None:
        """Training starts or resumes: `id`, `folder`, `step`, `settings` and `provenance`."""

    def on_video(self, video: dict[str, Any]) -> bool | None:
        """A video of training is whole: its `step` and `path`."""

    def on_game(self, game: dict[str, Any]) -> bool | None:
        """A finished training game: its row of log.csv."""

    def on_evaluation(self, evaluation: dict[str, Any]) -> bool | None:
        """An evaluation during training: its row of evaluations.csv."""

    def on_metrics(self, metrics: dict[str, Any]) -> bool | None:
        """Every --log_freq steps: `step`, and the values of the learning curves."""


class Callbacks:
    """An error in one also stops the run. It is raised once the run has been saved."""

    def __init__(self, callbacks: Sequence[object]) -> None:
        self._callbacks = callbacks
        self.wants_stop = False
        self.error: Exception | None = None

    def tell(self, event: str, values: dict[str, Any]) -> None:
        for callback in self._callbacks if not self.error else ():
            try:
                if method := getattr(callback, event, None):
                    self.wants_stop |= bool(method(dict(values)))
            except Exception as error:
                self.wants_stop, self.error = True, error
