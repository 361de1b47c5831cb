"""--mode=evaluate: plays many games at once under a stated protocol."""

import contextlib
import statistics
from typing import Any

from agent import games
from agent.envs import ids
from agent.modes import trained
from agent.modes.player import Policy
from settings import Options, UsageError
from utils import console, files
from utils.layout import user_path
from utils.reference_scores import human_normalized
from utils.statistics import mean_interval

DEFAULT_GAMES = 30


def run(options: Options, given: dict[str, Any]) -> int:
    evaluate(options, given)
    return 0


def evaluate(options: Options, given: dict[str, Any]) -> dict[str, Any]:
    found = trained.find(options, given)
    path = user_path(options.out) if options.out else found.output.evaluation_file
    if path.suffix.lower() != ".json":
        path /= found.output.evaluation_file.name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)  # Before the games, which take minutes.
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.filename}: {error.strerror}") from None
    if "eval_episodes" in given and "episodes" not in given:
        console.warn("--eval_episodes is for evaluations during training; here, give --episodes")
    count, protocol = given.get("episodes") or DEFAULT_GAMES, games.protocol(found.settings)
    console.say(f"Evaluating {found.source.root} at step {found.step:,}")
    console.say(f"Protocol: {console.listing(protocol)}")

    with contextlib.closing(Policy(found)) as policy:
        played = games.play_games(found.settings, policy.q_values, count)
        finished = sorted((game for game in played if game.over), key=lambda game: game.index)
    scores = [game.score for game in finished]
    mean, interval = statistics.fmean(scores), mean_interval(scores)
    cut_off = sum(game.truncated for game in finished)
    game = ids.game_of(found.settings.env)
    normalized = human_normalized(game, mean) if ids.parse(found.settings.env).rom else None
    result = {
        "game": game,
        "step": found.step,
        "episodes": count,
        "mean": mean,
        "confidence_interval": interval and list(interval),
        "confidence_level": 0.95,
        "human_normalized": normalized,
        "scores": scores,
        "lengths": [game.length for game in finished],
        "truncated": cut_off,
        "protocol": protocol,
    }

    console.say("Scores: " + " ".join(f"{score:g}" for score in scores))
    spread = " (95% interval {:.2f} to {:.2f})".format(*interval) if interval else ""
    console.say(f"Mean: {mean:.2f}{spread} over {console.count(count, 'game')}, {cut_off} cut off")
    if normalized is not None:
        console.say(f"Human-normalised: {normalized:.3f} (random is 0, human is 1)")
    files.write_json(path, result)
    console.say(f"Wrote {path}")
    return result
