"""A trial's own process: the ordinary train and evaluate functions, one after the other."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from agent import games
from agent.modes import evaluate, train
from agent.modes.plan import Plan
from settings import Options, RunError, UsageError
from utils import console, files
from utils.run_record import read_status

_LOCK_POLL_SECONDS = 0.5


def final_games(given: dict[str, Any]) -> int:
    return int(given.get("eval_episodes", evaluate.DEFAULT_GAMES))


def final_score(plan: Plan, given: dict[str, Any]) -> float | None:
    """None unless the run's last weights have been evaluated as this trial would do it."""
    try:
        found = files.read_json(plan.folder.evaluation_file)
        wanted = (
            read_status(plan.folder)["step"],
            final_games(given),
            games.protocol(plan.record.settings),
        )
        matches = (found["step"], found["episodes"], found["protocol"]) == wanted
        return float(found["mean"]) if matches else None
    except (OSError, UsageError, KeyError, TypeError, ValueError):
        return None


def main() -> int:
    job = json.loads(sys.argv[1])
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])  # Inherited from a private Ray.
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    try:
        # A node that has only just joined is not checked yet, and must not use its own disk.
        if not Path(job["marker"]).exists():
            raise RunError(f"this node cannot see {Path(job['marker']).parent}")
        result = train_once_unlocked(Options(**job["options"]), job["given"])
        if result.signal:
            console.fail(f"stopped by {signal.Signals(result.signal).name}")
            return 128 + result.signal
        how = {"env": job["env"], "episodes": final_games(job["given"])}
        how |= {name: value for name, value in job["given"].items() if name.startswith("eval_")}
        evaluate.evaluate(Options(run_dir=str(result.folder.root)), how)
    except (UsageError, RunError, OSError) as error:
        console.fail(str(error))
        return 1
    return 0


def train_once_unlocked(options: Options, given: dict[str, Any]) -> train.Result:
    """An earlier attempt may still be making its last save."""
    while True:
        try:
            return train.train(options, given)
        except train.RunIsLocked:
            time.sleep(_LOCK_POLL_SECONDS)


def _stop_when_input_ends() -> None:
    """It ends when the sweep asks for a stop, and also however the Ray worker dies."""
    while os.read(0, 1024):
        pass
    while True:  # One that lands in a try for the lock is forgotten with that try.
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(1)
