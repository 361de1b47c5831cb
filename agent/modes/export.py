"""--mode=export: the agent as a SavedModel, an ONNX file or a small run folder."""

import importlib.util
from pathlib import Path

from agent.evaluation.export import export
from agent.evaluation.small_run import export_run
from agent.runs.command import Command
from agent.runs.finding import find_agent
from settings import UsageError
from utils.cli import console
from utils.run_folder.layout import user_path


def run(command: Command) -> int:
    write_export(command)
    return 0


def write_export(command: Command) -> Path:
    options = command.options
    onnx = options.format == "onnx" if options.format else options.out.lower().endswith(".onnx")
    if onnx and not importlib.util.find_spec("tf2onnx"):
        raise UsageError("ONNX export needs an extra: pip install -r requirements-onnx.txt")
    agent = find_agent(command)
    out = user_path(options.out) if options.out else agent.output.export_dir
    if options.format == "run":
        out = out if options.out else out / "run"
        console.say(f"Exported {agent} to {out}, in {export_run(agent, out) / 1e6:.1f} MB")
        console.say(f"Play it: {console.command('--mode=play', f'--run_dir={out}')}")
        return out
    if onnx and (out.is_dir() or not options.out):
        out /= "agent.onnx"
    elif not options.out:
        out /= "savedmodel"
    description = export(agent, out, onnx)
    console.say(f"Exported {agent} to {out}")
    console.say(f"Its input, outputs and preprocessing are described in {description}")
    return out
