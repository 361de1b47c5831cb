"""From a screen to the frame that the network sees: grey, crop, resize."""

import re

import cv2
import numpy as np
from PIL import Image

from settings import Frames, UsageError

_OPENCV_METHODS = {
    "area": cv2.INTER_AREA,
    "bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
}
_LUMA_709 = np.array([[0.2125, 0.7154, 0.0721]])  # As scikit-image has it.

# Frames are too small to gain from OpenCV's threads, which would compete with the learner's.
cv2.setNumThreads(0)


class Preprocessor:
    def __init__(self, settings: Frames, screen_shape: tuple[int, ...]) -> None:
        self._crop = parse_crop(settings.crop)
        self._size = settings.frame_size
        self._method = settings.resize
        self._to_luma = settings.grey not in (None, "none") and screen_shape[2:] == (3,)
        self._is_709 = settings.grey == "luma709"
        for part, side in zip(self._crop, screen_shape, strict=False):
            if settings.crop and not part.start < part.stop <= side:
                height, width = screen_shape[:2]
                raise UsageError(f"--crop={settings.crop} is not within 0:{height},0:{width}")
        self.frame_shape: tuple[int, ...] = self(np.zeros(screen_shape, np.uint8)).shape

    def __call__(self, screen: np.ndarray) -> np.ndarray:
        """A new (height, width, channels) array."""
        image = screen[self._crop]
        if self._to_luma and self._is_709:
            image = cv2.transform(image, _LUMA_709)
        elif self._to_luma:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        if not self._size:
            return np.atleast_3d(image).copy()
        if image.ndim == 3 and (self._method == "pillow" or image.shape[2] > 4):
            return np.dstack([self._resize(image[..., c]) for c in range(image.shape[2])])
        return np.atleast_3d(self._resize(image))

    def _resize(self, image: np.ndarray) -> np.ndarray:
        size = self._size, self._size
        if self._method == "pillow":
            return np.array(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))
        return cv2.resize(image, size, interpolation=_OPENCV_METHODS[self._method])


def parse_crop(text: str) -> tuple[slice, slice]:
    if not text:
        return slice(None), slice(None)
    match = re.fullmatch(r"(\d{1,5}):(\d{1,5}),(\d{1,5}):(\d{1,5})", text.replace(" ", ""))
    if not match:
        raise UsageError(f"--crop={text!r} is not top:bottom,left:right, such as 34:194,0:160")
    top, bottom, left, right = map(int, match.groups())
    return slice(top, bottom), slice(left, right)
