"""--mode=import: a TensorFlow 1 checkpoint becomes an ordinary run, at step 0."""

from agent.importing.new_run import import_run
from agent.runs.command import Command
from settings import show
from utils.cli import console

_SHOWN = (
    "layers", "dueling", "head", "output_relu", "frame_size", "frame_stack", "crop", "grey",
    "resize", "max_pool", "pixel_divisor", "full_action_space", "frame_skip", "sticky", "noop_max",
)  # fmt: skip


def run(command: Command) -> int:
    made = import_run(command)
    root, profile = made.folder.root, made.profile
    console.say(f"Imported {made.checkpoint} as {root}")
    console.say(f"Source:  {made.source} ({made.how}); each of these can be overridden:")
    shown = {name: getattr(made.settings, name) for name in ("env", *_SHOWN)}
    shown |= {"frame_order": profile.frame_order, "flatten_order": profile.flatten_order}
    for name, value in shown.items():
        console.say(f"  --{name}={show(value)}")
    console.say(f"Ignored: {len(made.ignored)} target copies, optimizer slots and counters")
    console.say(f"Play:    {console.command('--mode=play', f'--run_dir={root}')}")
    if made.how == "assumed":
        console.warn("the names match no known trainer, so check those settings against its code")
    return 0
