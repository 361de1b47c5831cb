"""The weights of a run with no checkpoint: random ones, an import's, or those of --init_from."""

import numpy as np

from agent.training import warm_start
from settings import Settings, UsageError
from utils.checkpoints.saver import read_tensors
from utils.utility import Utility


def first_weights(
    settings: Settings, utility: Utility, shapes: dict[str, tuple[int, ...]]
) -> dict[str, np.ndarray]:
    """Values for play variables of these `shapes`. Those left out stay random."""
    play_steps = utility.play_steps()
    if utility.read_status().get("exported"):
        raise UsageError(
            f"{utility.folder.root} is an export, which only plays; to start training from its "
            "weights, give it as --init_from"
        )
    if any(play_steps) or utility.read_status().get("saved_step"):
        raise UsageError(
            f"the checkpoints in {utility.train_dir} are gone, so this run cannot continue; put "
            "them back, or give a new --run_name"
        )
    if play_steps:  # Only an import writes play weights at step 0.
        return read_tensors(utility.load_play_weights("0")[1])
    if settings.init_from:
        source, weights = warm_start.read_source(settings)
        return warm_start.choose(settings, source, read_tensors(weights), shapes)
    return {}
