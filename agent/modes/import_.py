"""--mode=import: a TensorFlow 1 checkpoint becomes an ordinary run, at step 0."""

import dataclasses
from typing import Any

import numpy as np

from agent import footprint
from agent.envs import ids
from agent.envs.base import EnvSpec
from agent.envs.factory import env_spec
from agent.legacy import conversion, profiles, structure
from agent.modes.new_settings import new_settings
from settings import Options, Settings, UsageError, show
from utils import console, files, foreign_checkpoint, run_record
from utils.layout import RunFolder, user_path
from utils.run_record import RunRecord
from utils.tensorflow_loader import load_tensorflow, without_chatter

# How an imported agent trains on, unless the import's flags say otherwise.
_FINE_TUNING: dict[str, Any] = dict(
    preset="nature", optimizer="adam", learning_rate=2.5e-5, optimizer_epsilon=1.5e-4,
    num_envs=16, replay_size=100_000, learning_starts=10_000, random_warmup=False,
    epsilon_start=0.05, epsilon_final=0.01, epsilon_steps=100_000, eval_epsilon=0.01,
    steps=1_000_000, eval_freq=100_000,
)  # fmt: skip
# The old trainers' frames, whatever --preset says.
_FRAMES = dict(frame_size=Settings.frame_size, pixel_divisor=Settings.pixel_divisor)
_SHOWN = (
    "layers", "dueling", "head", "output_relu", "frame_size", "frame_stack", "crop", "grey",
    "resize", "max_pool", "pixel_divisor", "full_action_space", "frame_skip", "sticky", "noop_max",
)  # fmt: skip


def run(options: Options, given: dict[str, Any]) -> int:
    if options.checkpoint == Options.checkpoint or not options.run_dir or "env" not in given:
        raise UsageError(
            "--mode=import needs --checkpoint=PATH, --env=GAME and --run_dir=NEW_FOLDER"
        )
    folder = RunFolder.from_run_dir(options)
    if folder.root.is_file() or files.names_in(folder.root):
        raise UsageError(f"--run_dir={folder.root} is not empty; an import needs a new folder")
    if not (env_id := ids.parse(given["env"])).rom or env_id.ram:
        raise UsageError(
            f"only agents that see an Atari screen can be imported, not {given['env']}"
        )
    prefix, checkpoint = foreign_checkpoint.read_files(user_path(options.checkpoint))
    variables = _read(checkpoint, str(prefix))

    detected = profiles.detect(variables)
    source = options.source or detected or "nature"
    profile = profiles.PROFILES[source]
    profile = conversion.with_orders(profile, options.frame_order, options.flatten_order)
    found = structure.analyse(variables, given.get("dueling"))
    settings, spec = _settings(found, profile, given)
    _write_run(folder, settings, spec, conversion.convert(found, profile, settings.frame_stack))

    how = "given" if options.source else "detected" if detected else "assumed"
    console.say(f"Imported {prefix} as {folder.root}")
    console.say(f"Source:  {source} ({how}); each of these can be overridden:")
    shown = {name: getattr(settings, name) for name in ("env", *_SHOWN)}
    shown |= {"frame_order": profile.frame_order, "flatten_order": profile.flatten_order}
    for name, value in shown.items():
        console.say(f"  --{name}={show(value)}")
    console.say(f"Ignored: {len(found.ignored)} target copies, optimizer slots and counters")
    console.say(f"Play:    {console.command('--mode=play', f'--run_dir={folder.root}')}")
    if how == "assumed":
        console.warn("the names match no known trainer, so check those settings against its code")
    return 0


def _read(checkpoint: dict[str, bytes], name: str) -> dict[str, np.ndarray]:
    load_tensorflow(onednn=False)
    from utils.saver import read_tensors

    try:
        with without_chatter():
            return read_tensors(checkpoint)
    except UsageError:
        raise UsageError(f"--checkpoint: {name} is damaged or incomplete") from None


def _settings(
    found: structure.Structure, profile: profiles.Profile, given: dict[str, Any]
) -> tuple[Settings, EnvSpec]:
    env = ids.parse(given["env"])
    usual = ids.parse(profile.env.format(env.rom))
    if not ids.has_version(given["env"]):
        env = usual
    elif (env.frame_skip, env.sticky) != (usual.frame_skip, usual.sticky):
        console.warn(f"this source's agents learned under the rules of {usual.canonical}")
    minimal_actions = env_spec(Settings(env=env.canonical)).num_actions
    facts = conversion.network_settings(found, profile, given)
    facts |= conversion.output_settings(found, profile, given, minimal_actions)
    for name in facts.keys() & given.keys() - {"layers"}:
        if given[name] != facts[name]:
            raise UsageError(f"--{name}={show(given[name])} does not fit these weights")
    settings, spec = new_settings(
        _FINE_TUNING | _FRAMES | profile.settings | given | facts | {"env": env.canonical}
    )
    footprint.network_size(settings, spec)
    if settings.init_from:
        console.warn("--mode=import makes no use of --init_from")
    return dataclasses.replace(settings, init_from=""), spec


def _write_run(
    folder: RunFolder, settings: Settings, spec: EnvSpec, values: dict[str, np.ndarray]
) -> None:
    from agent import build
    from utils.saver import assign
    from utils.utility import Utility

    utility = Utility(folder)
    with build.make_session(threads=1) as session:
        graph = build.make_acting_graph(settings, spec)
        utility.build_savers(graph.variables)
        shapes = {name: tuple(variable.shape) for name, variable in graph.variables.items()}
        if misfits := shapes.items() ^ {(name, x.shape) for name, x in values.items()}:
            names = ", ".join(sorted({name for name, _ in misfits}))
            raise UsageError(f"under these flags the weights do not fit {names}")
        assign(session, graph.variables, values)
        utility.save_play_weights(session, step=0, best_step=None)
    run_record.write_status(folder, "paused", 0, saved_step=0)
    RunRecord(settings).write(folder)
