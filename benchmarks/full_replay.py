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
from benchmarks.common import memory_gb, record
from benchmarks.equal_work import STEPS_A_TURN, WORK
from benchmarks.our_dqn import make_loop, steps_per_second
from settings import resolve

if TYPE_CHECKING:
    from agent.loop import Loop

FULL, PLAYED, TURNS, DRAWS = 1_000_000, 10_000, 21, 100


def filled_loop(size: int, compress: bool) -> tuple["Loop", UniformReplay]:
    given = WORK | dict(replay_size=size, compress_replay=compress)
    loop, settings = make_loop(given), resolve(given)
    envs, spec = loop.envs, loop.envs.spec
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


def sampling_ms(replay: UniformReplay) -> float:
    start = time.perf_counter()
    for _ in range(DRAWS):
        replay.sample(beta=1)
    return 1e3 * (time.perf_counter() - start) / DRAWS


def main() -> None:
    cases = {"1M compressed": filled_loop(FULL, compress=True)}
    steps_per_second(cases["1M compressed"][0], STEPS_A_TURN)
    memory = memory_gb(psutil.Process())  # Before the other replays take theirs.
    cases["1M raw"] = filled_loop(FULL, compress=False)
    cases["100k compressed"] = filled_loop(FULL // 10, compress=True)
    timed = ("1M compressed", "1M raw")
    speeds = [
        {name: steps_per_second(cases[name][0], STEPS_A_TURN) for name in timed}
        for _ in range(TURNS)
    ]
    draws = [{name: sampling_ms(cases[name][1]) for name in cases} for _ in range(TURNS)]
    results = {
        key: {name: round(statistics.median(turn[name] for turn in turns), 2) for name in turns[0]}
        for key, turns in (("steps_per_second", speeds), ("sampling_ms", draws))
    }
    record("full-replay", results | {"compressed_memory_gb": round(memory, 2)})


if __name__ == "__main__":
    main()
