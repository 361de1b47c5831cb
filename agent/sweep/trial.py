"""A trial's own process: the ordinary train and evaluate functions, one after the other."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

from agent.evaluation.scoring import score
from agent.runs import launch
from agent.runs.command import Command
from agent.runs.finding import find_agent
from agent.user_code import faults
from settings import RunError, UsageError
from utils.cli import console
from utils.run_folder.lock import RunIsLocked

_LOCK_POLL_SECONDS = 0.5


def main() -> int:
    job = json.loads(sys.argv[1])
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])  # Inherited from a private Ray.
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    try:
        # A node that has only just joined is not checked yet, and must not use its own disk.
        if not Path(job["marker"]).exists():
            raise RunError(f"this node cannot see {Path(job['marker']).parent}")
        result = train_once_unlocked(Command.parse(job["train"]))
        if result.signal:
            console.fail(f"stopped by {signal.Signals(result.signal).name}")
            return 128 + result.signal
        score(find_agent(Command.parse(job["evaluate"] | {"run_dir": str(result.folder.root)})))
    except (UsageError, RunError, OSError) as error:
        console.fail(str(error))
        return 1
    except Exception as error:  # The sweep shows the last line, so that one says where it was.
        console.fail(faults.explain(error))
        return 1
    return 0


def train_once_unlocked(command: Command) -> launch.Result:
    """An earlier attempt may still be making its last save."""
    while True:
        try:
            return launch.train(command)
        except RunIsLocked:
            time.sleep(_LOCK_POLL_SECONDS)


def _stop_when_input_ends() -> None:
    """It ends when the sweep asks for a stop, and also however the Ray worker dies."""
    while os.read(0, 1024):
        pass
    while True:  # Repeated, because each try for a held lock starts with no stop requested.
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(1)
