"""A live window for --render."""

import os
import sys

import numpy as np

from utils.cli import console


class Window:
    def __init__(self, title: str, frames_per_second: float) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if sys.platform == "linux" and os.getenv("DISPLAY"):
            # Plain X11 is fast enough, and loading OpenGL beside TensorFlow 2.21 can crash.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        import pygame

        self._pygame, self._rate = pygame, frames_per_second
        pygame.display.init()
        pygame.display.set_caption(f"qarcade: {title}")
        if pygame.display.get_driver() in ("dummy", "offscreen"):
            raise RuntimeError("no display answered")
        self._clock = pygame.time.Clock()
        self._surface: pygame.Surface | None = None
        self._closed = False

    def show(self, picture: np.ndarray) -> None:
        """At the game's own speed. Once the window is closed, play goes on unseen."""
        pygame = self._pygame
        if self._closed:
            return
        image = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        self._surface = self._surface or pygame.display.set_mode(image.get_size())
        self._surface.blit(image, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._rate)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._closed = True
            pygame.display.quit()


def open_window(title: str, frames_per_second: float) -> Window | None:
    try:
        if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            raise RuntimeError("DISPLAY is not set")
        return Window(title, frames_per_second)
    except RuntimeError as error:  # pygame's own error is one.
        console.warn(f"--render has no display to draw on ({error}); writing the videos only")
        return None
