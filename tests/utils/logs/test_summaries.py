import json
import shutil
import subprocess
import sys
import time
import urllib.request

import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.helpers import (
    CARTPOLE,
    ROOT,
    read_csv,
)


def lose_the_last_save(cli):
    """A run whose logs are ahead of its checkpoint, as after a kill."""
    flags = CARTPOLE, "--run_name=a --log_freq=80"
    run = cli.train(*flags, "--steps=400")
    shutil.copytree(run / "graphVars", run / "kept")
    cli.ok(*flags, "--steps=900")
    shutil.rmtree(run / "graphVars")
    (run / "kept").rename(run / "graphVars")
    with (run / "records/log.jsonl").open("a") as log:
        log.write('{"step":9')
    return run


def rust_loader_steps(logdir):
    """The steps of episode/reward, from the real TensorBoard with its default loader."""
    command = [ROOT / "tests/serve_tensorboard.py", logdir]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            for _ in range(100):
                if json.load(urllib.request.urlopen(f"{url}data/plugin/scalars/tags")):
                    break
                time.sleep(0.1)
            time.sleep(0.5)
            query = f"{url}data/plugin/scalars/scalars?run=train&tag=episode/reward"
            return [step for _, step, _ in json.load(urllib.request.urlopen(query))]
        finally:
            server.kill()


@pytest.mark.slow
def test_curves_never_double_back_in_either_tensorboard_loader(cli):
    run = lose_the_last_save(cli)
    already_open = EventAccumulator(str(run / "summaries/train")).Reload()
    cli.ok(f"--run_dir={run} --steps=700")
    steps = [int(row["step"]) for row in read_csv(run / "log.csv")]
    assert steps == sorted(set(steps)) and 600 < steps[-1] <= 704
    for loader in (already_open, EventAccumulator(str(run / "summaries/train"))):
        assert [event.step for event in loader.Reload().Tensors("episode/reward")] == steps
        assert [event.step for event in loader.Tensors("learning/epsilon")] == [*range(80, 704, 80)]
    assert rust_loader_steps(run / "summaries") == steps
    files = (run / "summaries/train").iterdir()
    written = [event for path in files for event in tf.compat.v1.train.summary_iterator(str(path))]
    assert sum(bool(event.graph_def) for event in written) == 1
