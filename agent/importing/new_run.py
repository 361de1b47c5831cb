"""Makes a run, at step 0, of another trainer's checkpoint."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.importing import conversion, profiles, structure
from agent.networks.acting import ActingGraph
from agent.networks.session import make_session
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.training import footprint
from settings import Options, Settings, UsageError, field_names, show
from utils.checkpoints import foreign_checkpoint
from utils.checkpoints.saver import assign, read_tensors
from utils.cli import console
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_record import RunRecord
from utils.system import files
from utils.system.tensorflow_loader import load_tensorflow, without_chatter
from utils.utility import Utility

# How an imported agent trains on, unless the import's flags say otherwise.
_FINE_TUNING: dict[str, Any] = dict(
    preset="nature", optimizer="adam", learning_rate=2.5e-5, optimizer_epsilon=1.5e-4,
    num_envs=16, replay_size=100_000, learning_starts=10_000, random_warmup=False,
    epsilon_start=0.05, epsilon_final=0.01, epsilon_steps=100_000, eval_epsilon=0.01,
    steps=1_000_000, eval_freq=100_000,
)  # fmt: skip
# The old trainers' frames, whatever --preset says.
_FRAMES = dict(frame_size=Settings.frame_size, pixel_divisor=Settings.pixel_divisor)


@dataclass(frozen=True)
class Imported:
    checkpoint: Path
    folder: RunFolder
    settings: Settings
    source: str
    how: str  # The source was given, detected or assumed.
    profile: profiles.Profile
    ignored: list[str]


def import_run(command: Command) -> Imported:
    options, flags = command.options, command.flags
    if options.checkpoint == Options.checkpoint or not options.run_dir or "env" not in flags:
        raise UsageError(
            "--mode=import needs --checkpoint=PATH, --env=GAME and --run_dir=NEW_FOLDER"
        )
    folder = RunFolder.from_run_dir(options)
    if folder.root.is_file() or files.names_in(folder.root):
        raise UsageError(f"--run_dir={folder.root} is not empty; an import needs a new folder")
    if not (env_id := ids.parse(flags["env"])).rom or env_id.ram:
        raise UsageError(
            f"only agents that see an Atari screen can be imported, not {flags['env']}"
        )
    prefix, checkpoint = foreign_checkpoint.read_files(user_path(options.checkpoint))
    variables = _read(checkpoint, str(prefix))

    detected = profiles.detect(variables)
    source = options.source or detected or "nature"
    profile = profiles.PROFILES[source]
    profile = conversion.with_orders(profile, options.frame_order, options.flatten_order)
    found = structure.analyse(variables, flags.get("dueling"))
    settings, spec = _settings(found, profile, flags)
    _write_run(folder, settings, spec, conversion.convert(found, profile, settings.frame_stack))
    how = "given" if options.source else "detected" if detected else "assumed"
    return Imported(prefix, folder, settings, source, how, profile, found.ignored)


def _read(checkpoint: dict[str, bytes], name: str) -> dict[str, np.ndarray]:
    load_tensorflow(onednn=False)
    try:
        with without_chatter():
            return read_tensors(checkpoint)
    except UsageError:
        raise UsageError(f"--checkpoint: {name} is damaged or incomplete") from None


def _settings(
    found: structure.Structure, profile: profiles.Profile, flags: dict[str, Any]
) -> tuple[Settings, EnvSpec]:
    env = ids.parse(flags["env"])
    usual = ids.parse(profile.env.format(env.rom))
    if not ids.has_version(flags["env"]):
        env = usual
    elif (env.frame_skip, env.sticky) != (usual.frame_skip, usual.sticky):
        console.warn(f"this source's agents learned under the rules of {usual.canonical}")
    action_counts = [
        env_spec(EnvSettings(env=env.canonical, full_action_space=full)).num_actions
        for full in (False, True)
    ]
    hints = conversion.Hints(**{n: flags[n] for n in field_names(conversion.Hints) if n in flags})
    facts = conversion.network_settings(found, profile, hints)
    facts |= conversion.output_settings(found, profile, hints, *action_counts)
    for name in facts.keys() & flags.keys() - {"layers"}:
        if flags[name] != facts[name]:
            raise UsageError(f"--{name}={show(flags[name])} does not fit these weights")
    settings, spec = new_settings(
        _FINE_TUNING | _FRAMES | profile.settings | flags | facts | {"env": env.canonical}
    )
    footprint.network_size(settings, spec)
    if settings.init_from:
        console.warn("--mode=import makes no use of --init_from")
    return dataclasses.replace(settings, init_from=""), spec


def _write_run(
    folder: RunFolder, settings: Settings, spec: EnvSpec, values: dict[str, np.ndarray]
) -> None:
    utility = Utility(folder)
    with make_session(threads=1) as session:
        graph = ActingGraph.alone(settings, spec.layout, spec.num_actions)
        utility.build_savers(graph.variables)
        shapes = {name: tuple(variable.shape) for name, variable in graph.variables.items()}
        if misfits := shapes.items() ^ {(name, x.shape) for name, x in values.items()}:
            names = ", ".join(sorted({name for name, _ in misfits}))
            raise UsageError(f"under these flags the weights do not fit {names}")
        assign(session, graph.variables, values)
        utility.save_play_weights(session, step=0, best_step=None)
    utility.write_status("paused", 0, saved_step=0)
    utility.write_record(RunRecord(settings))
