"""--init_from: a new run's first weights come from another run's play weights."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from agent.envs import ids
from settings import Frames, Settings, UsageError, field_names, show
from utils.cli import console
from utils.run_folder.layout import RunFolder, user_path
from utils.utility import Utility


def read_source(settings: Settings) -> tuple[Settings, dict[str, bytes]]:
    try:
        re.compile(settings.init_pattern)
        source = Utility(RunFolder(user_path(settings.init_from)))
        return source.read_record().settings, source.load_play_weights("latest")[1]
    except re.error as error:
        raise UsageError(f"--init_pattern is not a regular expression: {error}") from None
    except UsageError as error:
        raise UsageError(f"--init_from: {error}") from None


def _other_outputs(settings: Settings, source: Settings) -> str:
    """The source's flags, where its last layer's numbers would stand for other returns here."""
    names = {"hl_gauss": ("bin_limit", "bin_knee"), "c51": ("v_min", "v_max")}.get(source.head, ())
    return _flags_that_differ((*names, "value_knee"), settings, source)


def _flags_that_differ(names: Iterable[str], settings: Settings, source: Settings) -> str:
    others = [name for name in names if getattr(source, name) != getattr(settings, name)]
    return " ".join(f"--{name}={show(getattr(source, name))}" for name in others)


def choose(
    settings: Settings,
    source: Settings,
    offered: Mapping[str, np.ndarray],
    shapes: Mapping[str, tuple[int, ...]],
) -> dict[str, np.ndarray]:
    """The values to take for variables of these `shapes`. It says what it leaves, and why."""

    def reason_to_leave(name: str) -> str | None:
        if name not in offered:
            return "not in that run"
        if offered[name].shape != shapes[name]:
            return "another shape"
        if "/" not in name:  # Statistics of the play, such as the mean frame.
            return None if ids.game_of(source.env) == ids.game_of(settings.env) else "another env"
        if not re.search(settings.init_pattern, name):
            return "not matching --init_pattern"
        if "output/" in name and (others := _other_outputs(settings, source)):
            return f"it predicts returns under {others}"
        kernel = f"{name.rpartition('/')[0]}/kernel"
        if kernel in offered and offered[kernel].shape != shapes[kernel]:
            return "its kernel has another shape"
        return None

    reasons = {name: reason_to_leave(name) for name in shapes}
    taken = {name: offered[name] for name, reason in reasons.items() if not reason}
    if not any("/" in name for name in taken):
        raise UsageError(
            f"--init_from: no variable fits; that run's layers are {source.layers}, and its "
            f"variables are {', '.join(sorted(offered))}"
        )
    left = [f"{name} ({reason})" for name, reason in reasons.items() if reason]
    left += [f"{name} (not in this run)" for name in sorted(offered.keys() - shapes.keys())]
    console.say(f"Took:     {', '.join(taken)}\nLeft:     {', '.join(left) or 'nothing'}")
    names = [name for name in field_names(Frames) if name not in ("observation", "channels")]
    if flags := _flags_that_differ(names, settings, source):
        console.warn(f"the weights of --init_from were trained with other preprocessing: {flags}")
    return taken
