"""The weights of a run with no checkpoint: random ones, an import's, or those of --init_from."""

from tensorflow.compat import v1

from agent.graph.acting import play_variables
from agent.graph.training import TrainingGraph
from agent.learner import Learner
from agent.modes import warm_start
from settings import Settings, UsageError
from utils import run_record
from utils.saver import assign, read_tensors
from utils.utility import Utility


def set_first_weights(
    settings: Settings,
    utility: Utility,
    session: v1.Session,
    graph: TrainingGraph,
    learner: Learner,
) -> None:
    play_steps = utility.play_checkpoints.steps_on_disk()
    if any(play_steps) or run_record.read_status(utility.folder).get("saved_step"):
        raise UsageError(
            f"the checkpoints in {utility.train_dir} are gone, so this run cannot continue; put "
            "them back, or give a new --run_name"
        )
    variables = play_variables(graph.inputs, graph.online)
    if play_steps:  # Only an import writes play weights at step 0.
        values = read_tensors(utility.play_checkpoints.load("0")[1])
    elif settings.init_from:
        source, weights = warm_start.read_source(settings)
        shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
        values = warm_start.choose(settings, source, read_tensors(weights), shapes)
    else:
        return
    assign(session, variables, values)
    session.run(graph.copy_online)
    if "mean_state" in values:
        learner.keep_mean_frame()
