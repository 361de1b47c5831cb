"""Scores a saved agent over many games, and writes evaluation.json."""

import contextlib
import statistics
from typing import Any

from agent.envs import ids
from agent.envs.factory import check_playable
from agent.envs.side_by_side import workers_for
from agent.evaluation.episode_count import FINAL, auto_count
from agent.evaluation.games import (
    MAX_PARALLEL_GAMES,
    describe_mean,
    mean_info,
    play_games,
    wrapper_effects,
)
from agent.evaluation.policy import Policy
from agent.evaluation.protocol import Protocol
from agent.evaluation.saved_agent import SavedAgent
from utils.cli import console
from utils.report import published
from utils.report.reference_scores import human_normalized
from utils.report.statistics import mean_interval
from utils.system import files

_MAX_SCORES_PRINTED = 100


def score(agent: SavedAgent, out: str = "") -> dict[str, Any]:
    # Before the games, which take minutes.
    check_playable((protocol := Protocol.of(agent.settings)).env)
    path = agent.output.prepare_evaluation_file(out, agent.other_task)
    given = agent.settings.episodes or agent.settings.final_episodes
    console.say(f"Evaluating {agent}\nProtocol: {console.listing(protocol.describe())}")

    with contextlib.closing(Policy(agent)) as policy:
        workers = workers_for(protocol.env, MAX_PARALLEL_GAMES, agent.settings.env_workers)
        count = given or auto_count(FINAL, protocol, policy.network, workers=workers)
        played = play_games(protocol, policy.network, count, workers=workers)
        finished = sorted((game for game in played if game.over), key=lambda game: game.index)
    scores = [game.score for game in finished]
    mean, interval = statistics.fmean(scores), mean_interval(scores)
    cut_off = sum(game.truncated for game in finished)
    game = ids.game_of(protocol.env.env)
    normalized = human_normalized(game, mean) if ids.rom_of(protocol.env.env) else None
    rules = vars(protocol.env) | {"scored_on": protocol.scored_on}
    withheld = published.why_not_normalized(rules, cut_off) if normalized is not None else None
    result = {
        "game": game,
        "step": agent.step,
        "episodes": count,
        "mean": mean,
        "confidence_interval": interval and list(interval),
        "confidence_level": 0.95,
        "human_normalized": None if withheld else normalized,
        "human_normalized_withheld": withheld,
        "scores": scores,
        "lengths": [game.length for game in finished],
        "truncated": cut_off,
        "info": mean_info(finished),
        "protocol": protocol.describe(),
    }

    if count <= _MAX_SCORES_PRINTED:
        console.say("Scores: " + " ".join(f"{score:g}" for score in scores))
    else:
        median = statistics.median(scores)
        console.say(f"Scores: from {min(scores):g} to {max(scores):g}, with median {median:g}")
    console.say(f"Mean: {describe_mean(scores)}, {cut_off} cut off")
    if effects := wrapper_effects(finished):
        wrappers, returns = policy.spec.wrappers, [game.shaped_return for game in finished]
        result |= effects | {"shaped_returns": returns, "wrappers": list(wrappers)}
        console.say(f"Shaped return: {effects['shaped_return']:.2f}, after {', '.join(wrappers)}")
        if early := effects["ended_by_wrappers"]:
            console.say(f"The wrappers ended {early:,} of the episodes before the env did")
    for name, value in mean_info(finished).items():
        console.say(f"Mean {name}: {value:.4g}")
    if withheld:
        console.say(f"Human-normalised: withheld, as {withheld}")
    elif normalized is not None:
        console.say(f"Human-normalised: {normalized:.3f} (random is 0, human is 1)")
    _say_published(ids.rom_of(protocol.env.env), agent.step, protocol)
    files.write_json(path, result)
    console.say(f"Wrote {path}")
    return result


def _say_published(rom: str, step: int, protocol: Protocol) -> None:
    mark, scores = published.nearest(rom, step)
    if not scores:
        return
    if differences := published.differences(vars(protocol.env)):
        way = f"; try --eval_env={ids.parse(rom).canonical}" * ("sticky" in differences)
        console.say(f"Published: not compared with Dopamine's agents, as {differences}{way}")
        return
    listed = ", ".join(f"{agent} {score:,g}" for agent, score in scores.items())
    console.say(f"Published at {mark:,} steps: {listed}")
    console.say(f"  ({published.CREDIT}, which include exploration and lag the agent)")
