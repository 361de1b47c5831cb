"""Draws what the agent thinks: Q values or its policy beside the game, and saliency over it."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

Colour = tuple[int, int, int]

WIDTH, _MIN_HEIGHT, _MARGIN, _PLOT_LEFT, _PLOT_RIGHT = 480, 560, 16, 160, 390
_NEGLIGIBLE = 0.005  # Atoms less likely than this do not widen the axis.
_BINS, _MAX_ROWS = 46, 18
_SPANS = 10, 25, 50, 100, 300  # Steps across the plot, which zooms out as an episode goes on.
BACKGROUND, CHOSEN = (22, 24, 30), (255, 190, 60)
_TEXT, _FAINT, _OTHER, _HEAT = (235, 235, 235), (130, 134, 144), (90, 150, 220), (0, 255, 255)


def tint(
    picture: np.ndarray, heat: np.ndarray, screen_shape: Sequence[int], crop: tuple[slice, slice]
) -> np.ndarray:
    """`heat` covers the cropped part of a screen, of which `picture` is an enlargement."""
    on_screen = np.zeros(screen_shape[:2], np.float32)
    seen = on_screen[crop]
    seen[:] = cv2.resize(cv2.GaussianBlur(heat, (3, 3), 0), seen.shape[::-1])
    # Squared, so that the faint gradient found everywhere does not veil the game.
    small = 0.75 * (on_screen / max(float(on_screen.max()), 1e-30)) ** 2
    opacity = cv2.resize(small, picture.shape[1::-1])
    colour = np.empty_like(picture)
    cv2.rectangle(colour, (0, 0), picture.shape[1::-1], _HEAT, cv2.FILLED)
    return cv2.blendLinear(picture, colour, 1 - opacity, opacity)


class ValuePanel:
    """One game's panel. Its axis only ever widens, so that bars can be compared over time."""

    def __init__(self, action_names: Sequence[str]) -> None:
        self._names = action_names
        self._values: deque[float] = deque(maxlen=_SPANS[-1])
        self._low, self._high = 0.0, 1e-6
        self._last_score = 0.0

    def beside(
        self,
        picture: np.ndarray,
        atoms: np.ndarray,
        probs: np.ndarray,
        score: float,
        legal: np.ndarray | None = None,
    ) -> np.ndarray:
        """`atoms` and `probs` are [actions, k]; k is 1 where there is no distribution."""
        q = np.where(True if legal is None else legal, (atoms * probs).sum(axis=1), -np.inf)
        self._values.append(float(q.max()))
        likely = atoms[probs >= min(_NEGLIGIBLE, probs.max())]
        self._low = min(self._low, float(likely.min()))
        self._high = max(self._high, float(likely.max()))
        title = "Q value" if atoms.shape[1] == 1 else "Return distribution and Q"
        return self._draw(picture, (title, "Value (best Q)"), score, q, atoms, probs)

    def actor_beside(
        self, picture: np.ndarray, chances: np.ndarray, value: float | None, score: float
    ) -> np.ndarray:
        """An actor-critic's panel: each action's probability, and the critic's value."""
        self._high, bars, history = 1.0, chances[:, None], self._note(value, score)
        return self._draw(picture, ("Probability", history), score, chances, bars, bars)

    def controls_beside(
        self,
        picture: np.ndarray,
        chances: np.ndarray,
        spans: np.ndarray,
        actions: np.ndarray,
        value: float | None,
        score: float,
    ) -> np.ndarray:
        """A slider for each continuous dimension, after a bar for each discrete option's chance.

        `spans` [dimensions, 3] hold the action with noise of -1, 0 and 1, where its bounds are -1
        and 1. `actions` are in the env's units."""
        self._low, self._high, history = -1.0, 1.0, self._note(value, score)
        canvas, area = self._frame(picture, "Action and its spread", history, round(score, 1))
        bars = [(-1, 2 * chance - 1, 2 * chance - 1) for chance in chances]
        rows = [*zip(self._names, [*bars, *spans], [*chances, *actions], strict=True)][:_MAX_ROWS]
        row = min(80, (len(area) - 30) // len(rows))
        for position, (name, (low, middle, high), number) in enumerate(rows):
            y, half = position * row + row // 2, row // 4
            _write(area, name[:14], _MARGIN, y + 5)
            _write(area, f"{number:+.3f}"[:7], _PLOT_RIGHT + 10, y + 5)
            cv2.line(area, (_PLOT_LEFT, y), (_PLOT_RIGHT, y), _FAINT)
            corners = (self._x(low), y - half), (self._x(high), y + half)
            cv2.rectangle(area, *corners, _OTHER, cv2.FILLED)
            cv2.line(area, (self._x(middle), y - half), (self._x(middle), y + half), CHOSEN, 4)
        _write(area, "min", _PLOT_LEFT - 14, len(rows) * row + 18, _FAINT)
        _write(area, "max", _PLOT_RIGHT - 18, len(rows) * row + 18, _FAINT)
        return canvas

    def _note(self, value: float | None, score: float) -> str:
        """Adds a critic's `value` to the plot or, with no critic, the reward. Returns its title."""
        self._values.append(score - self._last_score if value is None else value)
        self._last_score = score
        return "Reward" if value is None else "Value (critic)"

    def _draw(
        self, picture: np.ndarray, titles: tuple[str, str], score: float, *by_action: np.ndarray
    ) -> np.ndarray:
        canvas, area = self._frame(picture, f"{titles[0]} by action", titles[1], score)
        self._draw_actions(area, *by_action)
        return canvas

    def _frame(
        self, picture: np.ndarray, title: str, history_title: str, score: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The whole picture, and the area of it that is left for the actions."""
        height = max(len(picture), _MIN_HEIGHT)
        canvas = np.empty((height, picture.shape[1] + WIDTH, 3), np.uint8)
        cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], BACKGROUND, cv2.FILLED)
        canvas[: len(picture), :-WIDTH] = picture
        panel, split = canvas[:, -WIDTH:], height * 7 // 10
        _write(panel, title, _MARGIN, 28)
        _write(panel, f"score {score:g}", _PLOT_RIGHT - 20, 28, _FAINT)
        self._draw_history(panel[split:], history_title)
        return canvas, panel[44:split]

    def _draw_actions(
        self, area: np.ndarray, q: np.ndarray, atoms: np.ndarray, probs: np.ndarray
    ) -> None:
        shown = sorted(
            np.argsort(-q, kind="stable")[: min(_MAX_ROWS, np.isfinite(q).sum())].tolist()
        )
        row = min(80, (len(area) - 30) // len(shown))
        for position, action in enumerate(shown):
            top, bottom = position * row + row // 6, (position + 1) * row - row // 6
            baseline = (top + bottom) // 2 + 5
            colour = CHOSEN if action == q.argmax() else _OTHER
            _write(area, self._names[action][:14], _MARGIN, baseline, colour)
            _write(area, f"{q[action]:+.3f}"[:7], _PLOT_RIGHT + 10, baseline)
            if atoms.shape[1] == 1:
                corners = (self._x(0), top), (self._x(q[action]), bottom)
                cv2.rectangle(area, *corners, colour, cv2.FILLED)
                continue
            mass, edges = np.histogram(
                atoms[action], _BINS, (self._low, self._high), weights=probs[action]
            )
            for left, right, share in zip(
                edges, edges[1:], mass / max(mass.max(), 1e-9), strict=False
            ):
                peak = bottom - round(share * (bottom - top))
                cv2.rectangle(
                    area, (self._x(left), peak), (self._x(right), bottom), colour, cv2.FILLED
                )
        axis = len(shown) * row
        cv2.line(area, (self._x(0), 0), (self._x(0), axis), _FAINT)
        _write(area, f"{self._low:.2f}", _PLOT_LEFT - 20, axis + 18, _FAINT)
        _write(area, f"{self._high:.2f}", _PLOT_RIGHT - 20, axis + 18, _FAINT)

    def _draw_history(self, area: np.ndarray, title: str) -> None:
        values = np.array(self._values)
        span = next(x for x in _SPANS if x >= len(values))
        _write(area, f"{title} over {span} steps", _MARGIN, 20)
        low, high = values.min(), max(values.max(), values.min() + 1e-6)
        left, right, top, bottom = 80, WIDTH - _MARGIN, 40, len(area) - _MARGIN
        cv2.rectangle(area, (left, top), (right, bottom), _FAINT)
        _write(area, f"{high:.2f}", _MARGIN, top + 10, _FAINT)
        _write(area, f"{low:.2f}", _MARGIN, bottom, _FAINT)
        xs = left + np.arange(len(values)) * (right - left) / (span - 1)
        ys = np.interp(values, (low, high), (bottom, top))
        points = np.stack([xs, ys], axis=1).round().astype(np.int32)
        cv2.polylines(area, [points], False, CHOSEN, 2, cv2.LINE_AA)
        for point in points.tolist() if span <= 25 else ():
            cv2.circle(area, point, 4, CHOSEN, cv2.FILLED, cv2.LINE_AA)

    def _x(self, value: float) -> int:
        return round(float(np.interp(value, (self._low, self._high), (_PLOT_LEFT, _PLOT_RIGHT))))


def with_text(picture: np.ndarray, headline: str, lines: Sequence[str]) -> np.ndarray:
    """The picture with a column of text beside it."""
    height = max(len(picture), 24 * len(lines) + 80)
    canvas = np.full((height, picture.shape[1] + WIDTH, 3), BACKGROUND, np.uint8)
    canvas[: len(picture), :-WIDTH] = picture
    _write(canvas[:, -WIDTH:], headline, _MARGIN, 28, CHOSEN)
    for number, line in enumerate(lines):
        for column, cell in enumerate(line.split("\t")):
            _write(canvas[:, -WIDTH:], cell, _MARGIN + 170 * column, 68 + 24 * number)
    return canvas


def _write(area: np.ndarray, text: str, x: int, y: int, colour: Colour = _TEXT) -> None:
    cv2.putText(area, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
