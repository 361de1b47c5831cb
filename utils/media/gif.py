"""The start of a game as a GIF."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from utils.system import files

MAX_SECONDS = 30  # A GIF is built in memory.
_MAX_RATE = 25  # Browsers slow down faster ones.


class GifWriter:
    def __init__(self, folder: Path, frames_per_second: float) -> None:
        self._folder, self._rate = folder, frames_per_second
        self._frames: list[Image.Image] = []
        self._starts: list[int] = []  # In a GIF's own unit, hundredths of a second.
        self._seen = 0

    def add(self, picture: np.ndarray) -> None:
        seconds = self._seen / self._rate
        if seconds >= MAX_SECONDS:
            return
        self._seen += 1
        if len(self._frames) <= seconds * _MAX_RATE:
            image = Image.fromarray(picture)
            image = image.reduce(2) if image.height > 600 else image
            self._frames.append(image.quantize(128, Image.Quantize.FASTOCTREE))
            self._starts.append(round(100 * seconds))

    def finish(self, name: str) -> Path:
        hundredths = np.diff([*self._starts, round(100 * self._seen / self._rate)])
        durations = (10 * hundredths.clip(2)).tolist()
        first, *rest = self._frames
        data = io.BytesIO()
        first.save(data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        path = files.unused_path(self._folder / f"{name}.gif")
        files.write_atomically(path, data.getvalue())
        return path

    def discard(self) -> None:
        self._frames.clear()
