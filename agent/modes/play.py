"""--mode=play: plays whole games and records a video of each."""

import contextlib
import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agent import games
from agent.modes import trained
from agent.modes.player import Policy
from settings import Options, UsageError
from utils import console, overlay
from utils.csv_log import CsvLog, read_rows
from utils.game_records import GAME_TAGS
from utils.gif import GifWriter
from utils.layout import user_path
from utils.video import VideoWriter, enlarge
from utils.window import open_window

DEFAULT_GAMES = 3
_HEIGHT = 840


def run(options: Options, given: dict[str, Any]) -> int:
    found = trained.find(options, given)
    folder = user_path(options.out) if options.out else found.output.playing_videos
    if folder.is_file() or folder.suffix.lower() in (".mp4", ".gif"):
        raise UsageError(f"--out={folder} must be a folder: play writes one file for each game")
    count = given.get("episodes") or (1 if options.pretrained else DEFAULT_GAMES)
    with contextlib.closing(Policy(found, options.saliency)) as policy:
        if options.saliency and not policy.spec.is_image:
            raise UsageError(f"--saliency needs images, and {found.settings.env} gives vectors")
        rules = console.listing(games.protocol(found.settings))
        console.say(f"Playing {found.source.root} at step {found.step:,}\nRules: {rules}")
        folder.mkdir(parents=True, exist_ok=True)
        scores = _play(policy, found, options, folder, count)
    console.say(
        f"Mean score: {statistics.fmean(scores):.2f} over {console.count(len(scores), 'game')}"
    )
    return 0


def _play(
    policy: Policy, found: trained.TrainedRun, options: Options, folder: Path, count: int
) -> list[float]:
    scores = []
    log = _ScoreLog(policy, found)
    window = (
        open_window(found.settings.env, policy.spec.steps_per_second) if options.render else None
    )
    steps = games.play_games(found.settings, policy.q_values, count, parallel=1)
    for index, game_steps in itertools.groupby(steps, key=lambda game: game.index):
        writers: list[VideoWriter | GifWriter] = [VideoWriter(folder, policy.spec.steps_per_second)]
        if options.gif:
            writers.append(GifWriter(folder, policy.spec.steps_per_second))
        try:
            for game, picture in _pictures(game_steps, policy, options):  # noqa: B007
                if picture is None:
                    continue
                for writer in writers:
                    writer.add(picture)
                if window:
                    window.show(picture)
            name = f"step-{found.step:09d}-game-{index + 1}-score-{game.score:g}"
            written = [] if picture is None else [str(writer.finish(name)) for writer in writers]
        finally:
            for writer in writers:
                writer.discard()
        scores.append(game.score)
        log.add(game)
        ending = ", cut off" * game.truncated
        files = ", ".join(written) or "no video, as the env draws no rgb_array"
        console.say(
            f"Game {index + 1}: score {game.score:g} in {game.length:,} steps{ending}; {files}"
        )
    return scores


def _pictures(
    game_steps: Iterator[games.Game], policy: Policy, options: Options
) -> Iterator[tuple[games.Game, np.ndarray | None]]:
    panel = overlay.ValuePanel(policy.action_names)
    prediction = policy.greedy.graph.prediction
    for game in game_steps:
        screen = game.env.screen()
        if screen is None:
            yield game, None
            continue
        picture, state = enlarge(screen, _HEIGHT), game.state[None]
        if policy.saliency is not None:
            heat = policy.greedy.fetch(policy.saliency, state)[0]
            picture = overlay.tint(picture, heat, screen.shape, policy.settings.crop)
        if options.overlay:
            atoms, probs = (
                policy.greedy.fetch(x, state)[0] for x in (prediction.atoms, prediction.probs)
            )
            picture = panel.beside(picture, atoms, probs, game.score)
        yield game, picture


class _ScoreLog:
    """play.csv and summaries/play, by game number. A read-only run can be played without them."""

    def __init__(self, policy: Policy, found: trained.TrainedRun) -> None:
        self._policy, self._step = policy, found.step
        path = found.output.play_log_file
        self._csv = CsvLog(path, ("step", "episode", "score", "length", "truncated"))
        self._games = len(read_rows(path))
        self._writer = None
        try:
            with policy.session.graph.as_default():
                self._writer = policy.utility.start_playing()
        except OSError as error:
            console.warn(f"the scores will not be logged: {error.filename}: {error.strerror}")

    def add(self, game: games.Game) -> None:
        if not self._writer:
            return
        self._games += 1
        row = {"score": game.score, "length": game.length, "truncated": game.truncated}
        self._csv.append(row | {"step": self._step, "episode": self._games})
        values = {tag: row[column] for column, tag in GAME_TAGS.items()}
        summary = self._policy.game_summary.run(self._policy.session, values)
        self._writer.add_summary(summary, self._games)
