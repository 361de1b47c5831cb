"""The weights that play are a moving average of those that learn, which is far less noisy."""

from dataclasses import dataclass

_LONGEST_PERIOD = 8  # In updates.


@dataclass(frozen=True)
class Averaging:
    ema_decay: float
    ema_share: float

    def __bool__(self) -> bool:
        return bool(self.ema_decay or self.ema_share)

    def share_at(self, update: int) -> float:
        """How far the average moves to the online weights after this update, counted from 1."""
        if self.ema_decay:  # A plain mean at first, so that the random first weights do not linger.
            return max(1 - self.ema_decay, 1 / update)
        if not (span := self.ema_share * update):
            return 0.0
        # A long average loses nothing by skipping updates, and a small network's time is in calls.
        period = _LONGEST_PERIOD if span >= 4 * _LONGEST_PERIOD else 1
        return 0.0 if update % period else min(1.0, period / span)
