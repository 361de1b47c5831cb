"""--mode=import: a TensorFlow 1 or Keras agent becomes an ordinary run, at step 0."""

from agent.envs import ids
from agent.importing.new_run import import_run
from agent.runs import rules
from agent.runs.command import Command
from settings import show
from utils.cli import console

_SHOWN = (
    "env", "algorithm", "layers", "dueling", "head", "output_relu", "eval_sample", "frame_size",
    "frame_stack", "crop", "grey", "resize", "max_pool", "pool_steps", "pixel_divisor",
    "full_action_space", "actions", "auto_fire", "frame_skip", "sticky", "noop_max",
)  # fmt: skip


def run(command: Command) -> int:
    made = import_run(command)
    root, images = made.folder.root, made.spec.is_image
    unused = rules.unused_by_env(bool(ids.rom_of(made.settings.env)), made.spec.layout.kind)
    console.say(f"Imported {made.checkpoint} as {root}")
    console.say(f"Source:  {made.source} ({made.how}); each of these can be overridden:")
    shown = {name: getattr(made.settings, name) for name in _SHOWN if name not in unused}
    for name, value in (shown | (made.orders if images else {})).items():
        console.say(f"  --{name}={show(value)}")
    console.say(f"Ignored: {made.ignored} target copies, optimizer slots and counters")
    console.say(f"Play:    {console.command('--mode=play', f'--run_dir={root}')}")
    if made.how == "assumed":
        console.warn("the names match no known trainer, so check those settings against its code")
    return 0
