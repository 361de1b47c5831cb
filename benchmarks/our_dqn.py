"""qarcade's training loop as a contender. The argument is its settings, as JSON.

For each number of steps on standard input, it trains that long and prints the steps per second.
"""

import json
import sys
import time
from typing import TYPE_CHECKING, Any

from agent.envs.batch import open_group
from agent.modes.new_settings import new_settings
from utils.tensorflow_loader import load_tensorflow

if TYPE_CHECKING:
    from agent.loop import Loop


def make_loop(given: dict[str, Any]) -> "Loop":
    settings, spec = new_settings(given)
    load_tensorflow(bool(settings.onednn))
    from tensorflow.compat import v1

    from agent import build

    session = build.make_training_session(settings, spec)
    envs = build.make_envs(settings, open_group(settings))
    with session.graph.as_default():
        loop = build.make_loop(settings, envs, session, build.make_training_graph(settings, spec))
        session.run(v1.global_variables_initializer())
    return loop


def steps_per_second(loop: "Loop", steps: int) -> float:
    first, start = loop.step, time.perf_counter()
    while loop.step < first + steps:
        loop.run_round()
    return (loop.step - first) / (time.perf_counter() - start)


if __name__ == "__main__":
    contender = make_loop(json.loads(sys.argv[1]))
    for line in sys.stdin:
        print(steps_per_second(contender, int(line)), flush=True)
