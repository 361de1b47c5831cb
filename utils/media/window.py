"""A live window, for --render and --human."""

import os
import sys

import numpy as np

from utils.cli import console


class NoDisplay(Exception):
    pass


class Window:
    def __init__(self, title: str, frames_per_second: float) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            raise NoDisplay("DISPLAY is not set")
        if sys.platform == "linux" and os.getenv("DISPLAY"):
            # Plain X11 is fast enough, and loading OpenGL beside TensorFlow 2.21 can crash.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        import pygame

        self._pygame, self._title, self._rate = pygame, title, frames_per_second
        try:
            pygame.display.init()
        except pygame.error as error:
            raise NoDisplay(str(error)) from None
        if pygame.display.get_driver() in ("dummy", "offscreen"):
            raise NoDisplay("no display answered")
        self._clock = pygame.time.Clock()
        self.is_closed = False
        self.pressed: set[str] = set()  # Since the last `take_keys`, however briefly.
        self._held: set[str] = set()

    def show(self, picture: np.ndarray, rate: float | None = None) -> None:
        """Keeps to the game's own speed, or to `rate` pictures a second, where 0 is no limit.

        Once the window is closed, it does nothing."""
        pygame = self._pygame
        if self.is_closed:
            return
        size = picture.shape[1], picture.shape[0]
        pygame.display.init()  # Closing a Gymnasium env that has drawn shuts pygame down.
        surface = pygame.display.get_surface()
        if surface is None or surface.get_size() != size:
            pygame.display.set_caption(f"qarcade: {self._title}")
            surface = pygame.display.set_mode(size)
        surface.blit(pygame.image.frombuffer(picture.tobytes(), size, "RGB"), (0, 0))
        pygame.display.flip()
        self._clock.tick(self._rate if rate is None else rate)
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                return self.close()
            if event.type == pygame.KEYDOWN:
                self.pressed.add(name := pygame.key.name(event.key).strip("[]"))  # [1] is keypad 1.
                self._held.add(name)
            elif event.type == pygame.KEYUP:
                self._held.discard(pygame.key.name(event.key).strip("[]"))

    def take_keys(self) -> tuple[set[str], set[str]]:
        """The names of those pressed since the last call, and of those that are down now."""
        pressed, self.pressed = self.pressed, set()
        return pressed, set(self._held)

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._pygame.display.quit()


def open_window(title: str, frames_per_second: float) -> Window | None:
    try:
        return Window(title, frames_per_second)
    except NoDisplay as error:
        console.warn(f"--render has no display to draw on ({error}); going on without a window")
        return None
