"""qarcade's side of equal_work.py. The argument is its settings, as JSON.

For each number of steps on standard input, it trains that long and prints the steps per second.
"""

import json
import sys
import time
from typing import Any

from agent.runs.new_settings import new_settings
from agent.training import build
from agent.training.loop import Loop
from utils.system.tensorflow_loader import load_tensorflow, v1


def make_loop(flags: dict[str, Any]) -> Loop:
    settings, spec = new_settings(flags)
    load_tensorflow(bool(settings.onednn))
    session = build.make_training_session(settings, spec)
    envs = build.make_envs(settings, build.open_group(settings))
    with session.graph.as_default():
        loop = build.make_loop(settings, spec, envs, session)
        session.run(v1.global_variables_initializer())
    return loop


def steps_per_second(loop: Loop, steps: int) -> float:
    first, start = loop.step, time.perf_counter()
    while loop.step < first + steps:
        loop.run_round()
    return (loop.step - first) / (time.perf_counter() - start)


if __name__ == "__main__":
    contender = make_loop(json.loads(sys.argv[1]))
    for line in sys.stdin:
        print(steps_per_second(contender, int(line)), flush=True)
