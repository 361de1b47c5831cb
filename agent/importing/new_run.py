"""Makes a run, at step 0, of another trainer's checkpoint."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agent.algorithms import ALGORITHMS
from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.facts import EnvFacts
from agent.importing import conversion, fitting, foreign, pairing, profiles, structure
from agent.importing.foreign import Foreign
from agent.importing.keras import model as keras_model
from agent.importing.keras import weights as keras_weights
from agent.importing.keras.model import Model
from agent.importing.structure import Structure
from agent.networks.acting import ActingGraph
from agent.networks.heads import HEADS
from agent.networks.session import make_session
from agent.runs import users_parts
from agent.runs.command import Command
from agent.runs.new_settings import new_settings
from agent.training import footprint
from settings import LEARNING_NAMES, Options, Settings, UsageError, field_names, show
from utils.checkpoints.saver import assign
from utils.cli import console
from utils.run_folder.layout import RunFolder, user_path
from utils.run_folder.run_record import RunRecord
from utils.system import files
from utils.system.provenance import IMPORTED
from utils.utility import Utility

# How an imported agent trains on, unless the import's flags say otherwise.
_FINE_TUNING: dict[str, Any] = dict(learning_rate=2.5e-5, steps=1_000_000, eval_freq=100_000)
_FOR_Q: dict[str, Any] = dict(
    preset="nature", optimizer="adam", optimizer_epsilon=1.5e-4,
    num_envs=16, replay_size=100_000, learning_starts=10_000, random_warmup=False,
    epsilon_start=0.05, epsilon_final=0.01, epsilon_steps=100_000, eval_epsilon=0.01,
)  # fmt: skip
# The old trainers' frames, whatever --preset says.
_FRAMES = dict(frame_size=Settings.frame_size, pixel_divisor=Settings.pixel_divisor)
# Ours, which no imported network has.
_ABSENT: dict[str, Any] = dict(
    layer_norm="none", noisy=False, shared_bias=False, center_frames=False, normalize=False,
    scale_rewards=False, frame_differences=False, pooled_filters=0, recurrent=False,
    value_knee=0.0, combine_actions=True,
)  # fmt: skip
_ORDERS = ("frame_order", "flatten_order", "flip_kernels", "value_half")


@dataclass(frozen=True)
class Imported:
    checkpoint: Path
    folder: RunFolder
    settings: Settings
    spec: EnvSpec
    source: str
    how: str  # The source was given, detected or assumed.
    orders: dict[str, Any]  # The options that say how its weights were laid out.
    ignored: int  # Variables.


def import_run(command: Command) -> Imported:
    options, flags = command.options, command.flags
    if options.checkpoint == Options.checkpoint or not options.run_dir or "env" not in flags:
        raise UsageError(
            "--mode=import needs --checkpoint=PATH, --env=GAME and --run_dir=NEW_FOLDER"
        )
    folder = RunFolder.from_run_dir(options)
    if folder.root.is_file() or files.names_in(folder.root):
        raise UsageError(f"--run_dir={folder.root} is not empty; an import needs a new folder")
    file = foreign.read(user_path(options.checkpoint))

    detected = profiles.detect(file)
    source = options.source or detected or "nature"
    given = {name: value for name in _ORDERS if (value := getattr(options, name)) is not None}
    profile = dataclasses.replace(profiles.PROFILES[source], **file.orders | given)
    usual = _usual_settings(profile, flags["env"])
    flags = flags | {"env": usual["env"]}

    online = (
        file.variables if file.outputs else pairing.online_variables(file.variables, options.scope)
    )
    how_made = {name: flags[name] for name in EnvFacts.DEPENDS_ON if name in flags}
    if not (actions := EnvFacts.of(EnvSettings(**how_made)).actions).is_numbered:
        raise UsageError(
            f"--mode=import needs one output for each action; {flags['env']} has "
            f"{actions.describe()}"
        )
    frame = new_settings(_for_env(usual | flags))[1].layout.frames
    found, model, facts = _outputs(file, online, frame.shape, command, profile, usual | flags)
    hints = _hints(flags)
    if model:
        hints = dataclasses.replace(hints, layers=" ".join(map(str, model.layers)))
        profile = dataclasses.replace(profile, flatten_order="hwc")  # Its kernels are in our order.
        if profile.flip_kernels:
            keras_model.check_theano_padding(model)
    fitted, halved = fitting.fit_frames(found, profile, hints, frame.shape)
    if model and frame.dtype == "uint8" and (scale := model.stages[0].input_scale) is not None:
        found, fitted["pixel_divisor"] = keras_model.for_scaled_pixels(found, scale)
    settings, spec = _settings(found, usual, flags, facts | fitted)

    # The two best-known trainers that split their filters differ in this, and one names its layers.
    guess = "first" if found.value_output and "val" in found.value_output.name else "second"
    profile = dataclasses.replace(
        profile, value_half=(profile.value_half or guess) * halved or None
    )
    values = conversion.convert(found, profile, settings.frame_stack, frame.shape[-1])
    changed = [n for n in LEARNING_NAMES if n in command.flags or (n == "dueling" and facts[n])]
    record = RunRecord(settings, changed=changed, parts=users_parts.describe(settings))
    _write_run(folder, record.trained_by(command.line(), IMPORTED), spec, values)
    how = "given" if options.source else "detected" if detected else "assumed"
    orders = {name: value for name in _ORDERS if (value := getattr(profile, name)) is not None}
    ignored = len(file.variables) - len(online)
    return Imported(file.path, folder, settings, spec, source, how, orders, ignored)


def _usual_settings(profile: profiles.Profile, name: str) -> dict[str, Any]:
    """A profile describes how its trainer ran Atari."""
    env = ids.parse(name)
    if not env.rom or env.ram:
        return {"env": env.canonical, "eval_epsilon": 0.0, "eval_sample": False}
    usual = ids.parse(profile.env.format(env.rom))
    if not ids.has_version(name):
        env = usual
    elif (env.frame_skip, env.sticky) != (usual.frame_skip, usual.sticky):
        console.warn(
            f"this source's agents learned under the rules of {usual.canonical}, whose frame skip "
            "or sticky actions differ from those of --env"
        )
    return _FRAMES | profile.settings | {"env": env.canonical}


def _outputs(
    file: Foreign,
    online: pairing.Variables,
    frame: tuple[int, ...],
    command: Command,
    profile: profiles.Profile,
    flags: dict[str, Any],
) -> tuple[Structure, Model | None, dict[str, Any]]:
    """The network's order, any Keras model that gave it, and the settings of its last layers."""
    is_actor = None
    if flags.keys() & {"algorithm", "head"}:
        head = flags.get("head") or ALGORITHMS[flags.get("algorithm", "dqn")].default_head
        is_actor = HEADS[head].is_policy
    model = keras_model.read(file.outputs, frame, command.flags, is_actor) if file.outputs else None
    if model:
        found = model.structure
    else:
        named = command.options.value_layers
        value_layers = None if named is None else set(named.replace(",", " ").split())
        found = structure.analyse(
            pairing.layers_in(online), flags.get("dueling"), is_actor, value_layers
        )

    fulls = [flags["full_action_space"]] if "full_action_space" in flags else [False, True]
    action_sets = {
        full: new_settings(_for_env(flags) | {"full_action_space": full})[1].action_names
        for full in fulls[: 1 if flags.get("actions") else 2]
    }
    count = len(action_sets[fulls[0]])
    if found.output.units == 1 and count == 2 and (found.is_actor or not model):
        found = dataclasses.replace(structure.with_two_logits(found), is_actor=True)
    elif (
        found.output.units == count + 1
        and flags.get("dueling")
        and not (found.value_output or model)
    ):
        found = structure.with_value_column(found)
    elif flags.get("dueling") and not found.value_output:
        raise UsageError(f"--dueling needs a layer with one output: {pairing.listed(found.layers)}")

    facts = fitting.fit_actions(found, profile, _hints(flags), action_sets)
    if model:
        keras_model.check_output(model, facts["head"], len(action_sets[facts["full_action_space"]]))
        facts["output_relu"] = model.output.activation == "relu"
    elif file.keras:
        keras_weights.check_flags(file.keras, found, command.flags)
    facts["dueling"] = bool(found.value_output) and not found.is_actor
    return found, model, facts | {"split_streams": found.value_hidden is not None}


def _settings(
    found: Structure, usual: dict[str, Any], flags: dict[str, Any], facts: dict[str, Any]
) -> tuple[Settings, EnvSpec]:
    facts = _ABSENT | facts
    for name in facts.keys() & flags.keys() - {"layers"}:
        if flags[name] != facts[name]:
            raise UsageError(f"--{name}={show(flags[name])} does not fit these weights")
    algorithm = (usual | flags).get("algorithm", "a2c")
    training = dict(algorithm=algorithm, preset=algorithm) if found.is_actor else _FOR_Q
    settings, spec = new_settings(_FINE_TUNING | training | usual | flags | facts)
    footprint.network_size(settings, spec)
    if settings.init_from:
        console.warn("--mode=import makes no use of --init_from")
    return dataclasses.replace(settings, init_from=""), spec


def _for_env(flags: dict[str, Any]) -> dict[str, Any]:
    return {"preset": "nature"} | {n: flags[n] for n in field_names(EnvSettings) if n in flags}


def _hints(flags: dict[str, Any]) -> fitting.Hints:
    return fitting.Hints(**{n: flags[n] for n in field_names(fitting.Hints) if n in flags})


def _write_run(
    folder: RunFolder, record: RunRecord, spec: EnvSpec, values: dict[str, np.ndarray]
) -> None:
    utility = Utility(folder)
    with make_session(threads=1) as session:
        graph = ActingGraph.alone(record.settings, spec.layout, spec.action_layout)
        utility.build_savers(graph.variables)
        shapes = {name: tuple(variable.shape) for name, variable in graph.variables.items()}
        if misfits := shapes.items() ^ {(name, x.shape) for name, x in values.items()}:
            names = ", ".join(sorted({name for name, _ in misfits}))
            raise UsageError(f"under these flags the weights do not fit {names}")
        assign(session, graph.variables, values)
        utility.save_play_weights(session, step=0, best_step=None)
    utility.write_status("paused", 0, saved_step=0)
    utility.write_record(record)
