"""A saved agent as a SavedModel or an ONNX file, with a description beside it."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.evaluation.saved_agent import SavedAgent
from agent.networks.frozen import FrozenGraph, freeze
from agent.states import FRAMES
from settings import Settings, UsageError, pick
from utils.checkpoints.saver import read_tensors
from utils.system import files
from utils.system.tensorflow_loader import load_tensorflow, v1, without_chatter

_DESCRIPTION = "qarcade.json"
_ONNX_OPSET = 17


def export(agent: SavedAgent, out: Path, onnx: bool) -> Path:
    """Returns the description's path."""
    description = out.with_name(f"{out.name}.json") if onnx else out / _DESCRIPTION
    if (out.is_file() or files.names_in(out)) and not description.is_file():
        raise UsageError(f"--out={out} exists and is not an earlier export, so it was left alone")
    settings = agent.settings
    spec = env_spec(pick(EnvSettings, settings))
    load_tensorflow(onednn=False)
    frozen = freeze(settings, spec.layout, spec.action_layout, read_tensors(agent.weights))
    files.write_json(description, _describe(settings, spec, agent.step, frozen))
    with without_chatter():
        (_write_onnx if onnx else _write_saved_model)(frozen, out)
    return description


def _write_saved_model(frozen: FrozenGraph, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, v1.Session(graph=frozen.graph) as session:
        model = Path(scratch, "model")
        v1.saved_model.simple_save(session, str(model), frozen.inputs, frozen.outputs)
        shutil.copytree(model, out, dirs_exist_ok=True)


def _write_onnx(frozen: FrozenGraph, out: Path) -> None:
    import tf2onnx

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    names = {x.name: name for name, x in (frozen.inputs | frozen.outputs).items()}
    model, _ = tf2onnx.convert.from_graph_def(
        frozen.graph.as_graph_def(),
        input_names=[tensor.name for tensor in frozen.inputs.values()],
        output_names=[tensor.name for tensor in frozen.outputs.values()],
        tensors_to_rename=names,
        opset=_ONNX_OPSET,
    )
    files.write_atomically(out, model.SerializeToString())


def _describe(settings: Settings, spec: EnvSpec, step: int, frozen: FrozenGraph) -> dict[str, Any]:
    names = ["frame_stack"]
    if spec.is_image:
        names += ["grey", "crop", "frame_size", "resize"]
    if ids.rom_of(settings.env):
        names += [
            "max_pool",
            "pool_steps",
            "frame_skip",
            "sticky",
            "full_action_space",
            "auto_fire",
        ]
    return {
        "env": settings.env,
        "step": step,
        "input": {
            "name": "frames",
            "dtype": spec.layout.frames.dtype,
            "shape": [None, *spec.state_shape(settings.frame_stack)],
            "order": "frames along the last axis, oldest first; an episode repeats its first",
            "scaling": _scaling(settings, spec),
        },
        "other_inputs": {
            name: {"dtype": x.dtype.name, "shape": x.shape.as_list()}
            for name, x in frozen.inputs.items()
            if name != FRAMES
        },
        "observation": spec.observer.describe() if spec.observer else "the console's",
        "outputs": {name: x.shape.as_list() for name, x in frozen.outputs.items()},
        "action_space": str(spec.actions.space) if spec.actions else None,
        "action_names": spec.action_names,
        "preprocessing": {name: getattr(settings, name) for name in names},
    }


def _scaling(settings: Settings, spec: EnvSpec) -> str:
    """What the caller must do to an observation's values."""
    if ids.rom_of(settings.env):
        return "done inside the model" if spec.is_image else "divide the RAM's bytes by 255 first"
    if spec.is_image:
        return "map the space's bounds to 0 and 255, channels last; the rest is inside the model"
    if spec.layout.kind == "grid":
        return "none; put the channels last"
    return "none; flatten with gymnasium.spaces.flatten, which makes Discrete one-hot"
