"""Plays whole games with a policy, and records a video of each."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from agent.envs.base import Env
from agent.envs.preprocessing import parse_crop
from agent.evaluation import games
from agent.evaluation.policy import Policy
from agent.evaluation.saved_agent import SavedAgent
from agent.networks.distributions import Product
from agent.networks.forward import Outputs
from agent.states import legal_actions
from utils.cli import console
from utils.media import overlay
from utils.media.gif import GifWriter
from utils.media.video import VideoWriter, enlarge
from utils.media.window import open_window

_HEIGHT = 840


@dataclass(frozen=True)
class Showing:
    render: bool
    overlay: bool
    gif: bool


def record_games(
    policy: Policy, agent: SavedAgent, show: Showing, folder: Path, count: int
) -> list[dict[str, Any]]:
    """Returns each game's score, length and files."""
    results = []
    log = agent.output.start_playing(policy.session)
    window = open_window(agent.settings.env, policy.spec.steps_per_second) if show.render else None
    steps = games.play_games(policy.protocol, policy.network, count, parallel=1, draws=True)
    for index, game_steps in itertools.groupby(steps, key=lambda game: game.index):
        writers: list[VideoWriter | GifWriter] = [VideoWriter(folder, policy.spec.steps_per_second)]
        if show.gif:
            writers.append(GifWriter(folder, policy.spec.steps_per_second))
        try:
            for game, picture in _pictures(game_steps, policy, show):  # noqa: B007
                if picture is None:
                    continue
                for writer in writers:
                    writer.add(picture)
                if window:
                    window.show(picture)
            name = f"step-{agent.step:09d}-game-{index + 1}-score-{game.score:g}"
            written = [] if picture is None else [writer.finish(name) for writer in writers]
        finally:
            for writer in writers:
                writer.discard()
        result = {"score": game.score, "length": game.length, "files": written}
        if policy.spec.wrappers:
            result["shaped_return"] = game.shaped_return
        results.append(result | game.info)
        log(agent.step, game.score, game.length, game.truncated)
        ending = ", cut off" * game.truncated
        files = ", ".join(map(str, written)) or "no video, as the env draws no rgb_array"
        console.say(
            f"Episode {index + 1}: score {game.score:g} in {game.length:,} steps{ending}; {files}"
        )
    return results


def _pictures(
    game_steps: Iterator[games.Game], policy: Policy, show: Showing
) -> Iterator[tuple[games.Game, np.ndarray | None]]:
    panel = overlay.ValuePanel(policy.action_names)
    prediction, fetch = policy.prediction, policy.network.fetch
    for game in game_steps:
        screen = cast(Env, game.env).screen()
        if screen is None:
            yield game, None
            continue
        picture, state = enlarge(screen, _HEIGHT), game.state[None]
        hidden = None if game.hidden is None else game.hidden[None]
        if policy.saliency is not None:
            heat = fetch([policy.saliency], state, hidden)[0][0]
            picture = overlay.tint(picture, heat, screen.shape, parse_crop(policy.settings.crop))
        if show.overlay and policy.head.is_policy:
            outputs = policy.network(state, hidden).row(0)
            picture = _with_actor(panel, picture, outputs, policy, game.score)
        elif show.overlay:
            atoms, probs = (
                x[0] for x in fetch([prediction.atoms, prediction.probs], state, hidden)
            )
            legal = legal_actions(state)
            picture = panel.beside(
                picture, atoms, probs, game.score, None if legal is None else legal[0]
            )
        yield game, picture


def _with_actor(
    panel: overlay.ValuePanel, picture: np.ndarray, outputs: Outputs, policy: Policy, score: float
) -> np.ndarray:
    layout = policy.spec.action_layout
    actor = outputs.policy(layout)
    value = float(outputs.value) if policy.head.has_value else None
    chances = actor.probabilities() if layout.choices else np.zeros(0)
    if not isinstance(actor, Product) or not actor.gaussian:
        return panel.actor_beside(picture, chances, value, score)
    spans = np.array([actor.gaussian.action(noise) for noise in (-1, 0, 1)]).T
    action = actor.mode()
    parts = [x.decode(action[place]).ravel() for x, place in layout.columns() if not x.is_discrete]
    return panel.controls_beside(picture, chances, spans, np.concatenate(parts), value, score)
