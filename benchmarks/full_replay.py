"""Memory and speed with a 1M-frame Pong replay at 84x84: python -m benchmarks.full_replay

The real loop trains the Nature network on a replay filled by repeating 10,000 steps of random play.
Each repeat is stored anew, so it takes the memory that new frames would.
"""

import itertools
import statistics
import time

import numpy as np
import psutil

import qarcade
from agent.algorithms.now import Now
from agent.memory.replay import UniformReplay
from agent.training.loop import Loop
from benchmarks.common import memory_gb, record
from benchmarks.equal_work import STEPS_A_TURN, WORK
from benchmarks.our_dqn import make_loop, steps_per_second

FULL, PLAYED, TURNS, DRAWS = 1_000_000, 10_000, 21, 100


def filled_loop(size: int, compress: bool) -> tuple[Loop, UniformReplay]:
    loop = make_loop(WORK | dict(replay_size=size, compress_replay=compress))
    envs, count, rng = loop.envs, len(loop.envs.states), np.random.default_rng(0)
    loop.learner.begin_games(envs, range(count))
    actions = rng.integers(envs.spec.num_actions, size=(PLAYED // count, count))
    played = itertools.cycle([(chosen, envs.step(chosen)) for chosen in actions])
    for chosen, outcome in itertools.islice(played, (size + PLAYED) // count):
        loop.learner.remember(envs.states, chosen, outcome, envs, Now(0, 0))
    assert isinstance(loop.algorithm, qarcade.DQN)
    return loop, loop.algorithm.memory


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
