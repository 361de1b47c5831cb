"""Sends a run's points and videos to a tracker. Each call fails alone, and is tried again."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from utils.cli import console
from utils.tracking.base import Point, Tracker

PATIENCE_SECONDS = 60.0  # At the end, for what has not yet been sent.
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 120.0
_TRIES = 3  # For a video, and for anything once the run has ended.
_POINTS_PER_CALL, _MAX_WAITING_POINTS = 1000, 1_000_000


class Sender:
    """It works on a thread of its own, so a tracker that is slow or hangs never delays training."""

    def __init__(self, name: str, open_tracker: Callable[[], Tracker]) -> None:
        self._name, self._open_tracker = name, open_tracker
        self._tracker: Tracker | None = None
        self._points: deque[Point] = deque()
        self._videos: deque[tuple[int, Path, int]] = deque()  # With the tries that are left.
        self._unsent_points = self._unsent_videos = 0
        self._counting, self._ended = threading.Lock(), threading.Event()
        self._stop_sending_at = float("inf")
        self._failed_actions: set[str] = set()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def add_points(self, points: list[Point]) -> None:
        self._count(points=len(points))
        if len(self._points) < _MAX_WAITING_POINTS:
            self._points += points

    def add_video(self, step: int, path: Path) -> None:
        self._count(videos=1)
        self._videos.append((step, path, _TRIES))

    def close(self, state: str) -> None:
        # Some of the time is kept for closing the record, however much is still waiting.
        self._state, self._stop_sending_at = state, time.monotonic() + 0.75 * PATIENCE_SECONDS
        self._ended.set()
        self._thread.join(PATIENCE_SECONDS)
        unsent = {"point": self._unsent_points, "video": self._unsent_videos}
        lacks = [console.count(number, noun) for noun, number in unsent.items() if number]
        if self._thread.is_alive():
            lacking = " and ".join([*lacks, "the run's end"])
            console.warn(f"{self._name} has not answered, so its record lacks {lacking}")
        elif lacks:
            console.warn(f"{self._name}'s record lacks {' and '.join(lacks)} of this run")

    def _work(self) -> None:
        pause = 0.0
        while not self._ended.wait(pause):
            longer = min(max(2 * pause, _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            pause = _PAUSE_SECONDS if self._send_waiting() else longer
        _insist(self._send_waiting)
        if tracker := self._tracker:
            _insist(lambda: self._try("close the record", tracker.close, self._state))

    def _send_waiting(self) -> bool:
        """Returns whether every call succeeded."""
        if not self._tracker:
            self._try("open the record", self._open)
        if not (tracker := self._tracker):
            return False
        return all([self._send_points(tracker), self._send_videos(tracker)])

    def _open(self) -> None:
        self._tracker = self._open_tracker()

    def _send_points(self, tracker: Tracker) -> bool:
        for _ in self._while_there_is_time(range(0, len(self._points), _POINTS_PER_CALL)):
            size = min(len(self._points), _POINTS_PER_CALL)
            points = [self._points.popleft() for _ in range(size)]
            if not self._try("log points", tracker.log_points, points):
                self._points.extendleft(reversed(points))
                return False
            self._count(points=-size)
        return True

    def _send_videos(self, tracker: Tracker) -> bool:
        all_sent = True
        for _ in self._while_there_is_time(range(len(self._videos))):
            step, path, tries = self._videos.popleft()
            if self._try("upload a video", tracker.log_video, step, path):
                self._count(videos=-1)
            elif tries > 1:
                self._videos.append((step, path, tries - 1))
                all_sent = False
        return all_sent

    def _try(self, action: str, call: Callable[..., None], *arguments: object) -> bool:
        try:
            call(*arguments)
        except Exception as error:
            if action not in self._failed_actions:
                self._failed_actions.add(action)
                console.warn(f"{self._name} failed to {action}, which will be retried: {error}")
            return False
        return True

    def _while_there_is_time(self, calls: range) -> Iterable[int]:
        return (call for call in calls if time.monotonic() < self._stop_sending_at)

    def _count(self, points: int = 0, videos: int = 0) -> None:
        with self._counting:
            self._unsent_points += points
            self._unsent_videos += videos


def _insist(succeeds: Callable[[], bool]) -> None:
    for attempt in range(_TRIES):
        time.sleep(attempt * _PAUSE_SECONDS)
        if succeeds():
            return
