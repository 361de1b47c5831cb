"""Memory and speed with a 1M-frame Pong replay at 84x84: python -m benchmarks.full_replay

The real loop trains the Nature network on a replay filled by repeating 10,000 steps of random play.
Each repeat is stored anew, so it takes the memory that new frames would.
"""

import itertools
import statistics
import time
from typing import TYPE_CHECKING

import numpy as np
import psutil

from agent.memory.replay import UniformReplay
from agent.modes.plan import new_settings
from benchmarks.common import memory_gb, record
from utils.tensorflow_loader import load_tensorflow

if TYPE_CHECKING:
    from agent.loop import Loop

FULL, PLAYED, TURNS, ROUNDS_A_TURN, DRAWS = 1_000_000, 10_000, 15, 10, 100


def filled_loop(size: int, compress: bool) -> tuple["Loop", UniformReplay]:
    from tensorflow.compat import v1

    from agent import build

    settings, spec = new_settings(
        dict(preset="nature", optimizer="adam", num_envs=16, learning_starts=0, epsilon_start=0.1)
        | dict(replay_size=size, compress_replay=compress)
    )
    session, envs = build.make_training_session(settings, spec), build.make_envs(settings)
    with session.graph.as_default():
        loop = build.make_loop(settings, envs, session, build.make_training_graph(settings, spec))
        session.run(v1.global_variables_initializer())
    rng, store = np.random.default_rng(0), loop.learner.store
    loop.learner.begin_games(envs, range(settings.num_envs))
    actions = rng.integers(spec.num_actions, size=(PLAYED // settings.num_envs, settings.num_envs))
    for chosen, outcome in itertools.cycle([(chosen, envs.step(chosen)) for chosen in actions]):
        loop.learner.remember(chosen, outcome, envs)
        if store.count > store.capacity:
            break
    replay = UniformReplay(store, settings, rng)
    replay.end_round()
    return loop, replay


def steps_per_second(loop: "Loop") -> float:
    step, start = loop.step, time.perf_counter()
    for _ in range(ROUNDS_A_TURN):
        loop.run_round()
    return (loop.step - step) / (time.perf_counter() - start)


def sampling_ms(replay: UniformReplay) -> float:
    start = time.perf_counter()
    for _ in range(DRAWS):
        replay.sample(beta=1)
    return 1e3 * (time.perf_counter() - start) / DRAWS


def main() -> None:
    load_tensorflow(onednn=True)
    cases = {"1M compressed": filled_loop(FULL, compress=True)}
    steps_per_second(cases["1M compressed"][0])
    memory = memory_gb(psutil.Process())  # Before the other replays take theirs.
    cases["1M raw"] = filled_loop(FULL, compress=False)
    cases["100k compressed"] = filled_loop(FULL // 10, compress=True)
    timed = ("1M compressed", "1M raw")
    speeds = [{name: steps_per_second(cases[name][0]) for name in timed} for _ in range(TURNS)]
    draws = [{name: sampling_ms(cases[name][1]) for name in cases} for _ in range(TURNS)]
    results = {
        key: {name: round(statistics.median(turn[name] for turn in turns), 2) for name in turns[0]}
        for key, turns in (("steps_per_second", speeds), ("sampling_ms", draws))
    }
    record("full-replay", results | {"compressed_memory_gb": round(memory, 2)})


if __name__ == "__main__":
    main()
