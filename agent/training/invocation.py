"""One invocation of training: opens its envs, dataset and session, and closes them again."""

from __future__ import annotations

import contextlib
import dataclasses

from agent.datasets import loading
from agent.datasets.folder import Dataset
from agent.envs import copies
from agent.envs.base import EnvFault, EnvSettings, EnvSpec
from agent.envs.remote import EnvCluster
from agent.training import build
from agent.training.callbacks import Callbacks
from agent.training.trainer import Trainer
from settings import Options, RunError, pick
from utils.cli import console
from utils.run_folder.run_record import RunRecord
from utils.system.stop_request import StopRequest
from utils.system.tensorflow_loader import device_name, load_tensorflow
from utils.utility import Utility


@dataclasses.dataclass(frozen=True)
class Sources:
    """Where a run's experience comes from."""

    spec: EnvSpec
    cluster: EnvCluster | None = None
    dataset: Dataset | None = None


def train_until_stopped(
    record: RunRecord,
    sources: Sources,
    utility: Utility,
    stop: StopRequest,
    options: Options,
    callbacks: Callbacks,
    command_line: str,
) -> None:
    settings, spec, dataset = record.settings, sources.spec, sources.dataset
    with contextlib.ExitStack() as cleanup:
        # The games first, so that their workers start up while TensorFlow does.
        group = None if settings.offline else build.open_group(settings, spec, sources.cluster)
        if group:
            cleanup.callback(group.close)
        if group and group.place:
            console.say(f"Envs:     in {group.place}")
        elif copies.is_one_copy(pick(EnvSettings, settings)):
            cleanup.enter_context(copies.kept_open())
        load_tensorflow(bool(settings.onednn))
        session = cleanup.enter_context(build.make_training_session(settings, spec))
        device = device_name(settings.threads or 1)
        console.say(f"Device:   {device}")
        envs = build.make_envs(settings, group) if group else None
        loop = build.make_loop(settings, spec, envs, session, dataset.rows if dataset else 0)
        cleanup.callback(loop.threads.close)
        if dataset:
            env, store = pick(EnvSettings, settings), loop.algorithm.store
            loading.load(dataset, env, spec, store, keep_going=lambda: not stop.signal)
        trainer = Trainer(settings, spec, utility, loop, callbacks, options.render)
        cleanup.callback(trainer.close)
        trainer.restore(options.reset_replay)
        try:
            trainer.start_writing(record.trained_by(command_line, device))
            trainer.train(stop)
        except Exception as error:
            with contextlib.suppress(OSError):
                trainer.write_status("failed", error=str(error))
            if isinstance(error, EnvFault):
                raise EnvFault(
                    f"at step {trainer.loop.step:,}, {error}; once that is fixed, the same "
                    f"command continues from step {trainer.saved_step:,}"
                ) from error.__cause__
            if isinstance(error, OSError) and error.errno is not None:
                raise RunError(
                    f"cannot write to {error.filename or utility.folder.root}: {error.strerror}; "
                    f"the same command continues from step {trainer.saved_step:,} once that is "
                    "fixed"
                ) from error
            raise
