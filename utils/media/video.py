"""H.264 files that browsers play, written a frame at a time."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from settings import RunError
from utils.system import files

_BT601, _LIMITED_RANGE = 6, 1


def enlarge(screen: np.ndarray, height: int) -> np.ndarray:
    """By a whole factor, so pixels stay crisp; an even one keeps 4:2:0 colour inside them."""
    factor = height // max(screen.shape[:2]) // 2 * 2
    if factor < 2:
        return screen
    return cv2.resize(screen, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)


class VideoWriter:
    """The file gets its real name only when it is whole."""

    def __init__(self, folder: Path, frames_per_second: float) -> None:
        self._partial = files.partial_path(folder)
        self._rate = Fraction(frames_per_second).limit_denominator(1000)
        self._container: Any = None

    def add(self, picture: np.ndarray) -> None:
        """An RGB frame."""
        with self._failing_clearly():
            height, width = picture.shape[:2]
            if height % 2 or width % 2:
                picture = np.pad(picture, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")
            if self._container is None:
                self._open(*picture.shape[:2])
            planes: Any = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            self._container.mux(self._stream.encode(frame))

    def finish(self, name: str) -> Path:
        """Never overwrites: a name that is taken gets a number."""
        with self._failing_clearly():
            self._container.mux(self._stream.encode())
            self._container.close()
            return self._partial.rename(files.unused_path(self._partial.with_name(f"{name}.mp4")))

    def discard(self) -> None:
        with contextlib.suppress(Exception):
            self._container.close()
        with contextlib.suppress(OSError):
            self._partial.unlink()

    def _open(self, height: int, width: int) -> None:
        self._partial.parent.mkdir(parents=True, exist_ok=True)
        # Absolute, or FFmpeg would take a folder such as `a:b` for a protocol.
        path = str(self._partial.absolute())
        self._container = av.open(path, "w", format="mp4", options={"movflags": "+faststart"})
        options = {"preset": "superfast", "crf": "20", "threads": "1"}
        self._stream = self._container.add_stream("libx264", self._rate, options)
        codec = self._stream.codec_context
        codec.height, codec.width, codec.pix_fmt = height, width, "yuv420p"
        # OpenCV converts by BT.601; untagged, players assume BT.709 for tall pictures.
        codec.colorspace, codec.color_range = _BT601, _LIMITED_RANGE

    @contextlib.contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.discard()
            raise RunError(f"cannot write a video in {self._partial.parent}: {error}") from error
