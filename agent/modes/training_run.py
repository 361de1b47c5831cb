"""One invocation of training: the loop, those who watch it, and its checkpoints."""

import contextlib
import time

from tensorflow.compat import v1

from agent import build, schedules
from agent.envs.batch import EnvBatch, Group
from agent.graph.acting import play_variables
from agent.modes import warm_start
from agent.modes.plan import Plan
from agent.modes.stopping import why_finished
from agent.modes.watchers.curves import Curves
from agent.modes.watchers.filming import Filming
from agent.modes.watchers.game_log import GameLog
from agent.modes.watchers.judge import Judge
from agent.modes.watchers.traces import write_traces
from agent.policy import GreedyPolicy
from settings import Options, RunError, UsageError
from utils import console, run_record
from utils.progress import Progress
from utils.saver import assign, read_tensors
from utils.stop_request import StopRequest
from utils.train_checkpoints import Checkpoint
from utils.utility import Utility

_STATUS_SECONDS = 2.0


def train_until_stopped(plan: Plan, games: Group, options: Options, stop: StopRequest) -> None:
    settings = plan.record.settings
    with contextlib.ExitStack() as cleanup:
        session = cleanup.enter_context(build.make_training_session(settings, plan.spec))
        envs = build.make_envs(settings, games)
        run = cleanup.enter_context(contextlib.closing(TrainingRun(plan, session, envs)))
        run.restore(options.reset_replay)
        try:
            run.start_writing()
            run.train(stop)
        except Exception as error:
            with contextlib.suppress(OSError):
                run.write_status("failed", error=str(error))
            if isinstance(error, OSError) and error.errno is not None:
                raise RunError(
                    f"cannot write to {error.filename or plan.folder.root}: {error.strerror}; the "
                    f"same command continues from step {run.saved_step:,} once that is mended"
                ) from error
            raise


class TrainingRun:
    def __init__(self, plan: Plan, session: v1.Session, envs: EnvBatch) -> None:
        """Builds the whole graph, finalizes it and initialises its variables."""
        self.plan, self.session = plan, session
        self.settings = settings = plan.record.settings
        self.utility = Utility(plan.folder, plan.record.run_id)
        self.graph = build.make_training_graph(settings, envs.spec)
        self.loop = build.make_loop(settings, envs, session, self.graph)
        self.game_log = GameLog(settings, self.loop, session, plan.folder)
        self.curves = Curves(settings, self.loop, session, self.graph)
        self.judge = Judge(settings, GreedyPolicy(session, self.graph.acting), plan.folder)
        self.filming = Filming(settings, self.loop, self.utility.monitor_dirs["train"])
        self.utility.build_savers(self.graph.acting.variables)
        initialise = v1.global_variables_initializer()
        session.graph.finalize()
        session.run(initialise)
        self.checkpoint: Checkpoint | None = None
        self.saved_step = 0
        self._unsaved = False

    def restore(self, reset_replay: bool) -> None:
        """Reads only, so that a run which cannot be resumed is left as it is."""
        checkpoints = self.utility.train_checkpoints
        self.checkpoint = checkpoint = checkpoints.load()
        if not checkpoint:
            self._first_weights()
            return
        self.utility.train_saver.restore(self.session, checkpoint.weights)
        if reset_replay and not checkpoints.forget_replay_if_damaged():
            console.say("The replay is whole, so --reset_replay keeps it")
            reset_replay = False
        self._unsaved = reset_replay
        chunks = None if reset_replay else checkpoints.read_replay()
        reason = self.loop.set_state(checkpoint.state["loop"], chunks)
        self.game_log.set_state(checkpoint.state["game_log"], new_games=bool(reason))
        self.curves.set_state(checkpoint.state["curves"])
        self.judge.set_state(checkpoint.state["judge"])
        self.saved_step = checkpoint.step
        console.say(
            f"Resuming at step {checkpoint.step:,}" + " with an empty replay" * reset_replay
        )
        if reason:
            console.warn(f"starting new games, as the saved ones cannot be restored: {reason}")

    def start_writing(self) -> None:
        self.plan.record.write(self.plan.folder)
        self.writer = self.utility.start_training(self.session, self.checkpoint)
        self.game_log.start(self.writer)
        self.curves.start(self.writer)
        self.judge.start(self.writer)
        self.filming.start()
        if self.checkpoint:
            self.utility.save_play_weights(self.session, self.loop.step, self.judge.best_step)
        self.checkpoint = None  # Its weights are not worth holding in memory.
        self.write_status("running")

    def train(self, stop: StopRequest) -> None:
        loop, settings = self.loop, self.settings
        started = self._saved_at = self._status_at = time.monotonic()
        first_step = loop.step
        with Progress(loop.step, settings.steps, settings.log_console) as progress:
            self._evaluate_if_due(stop)
            while not stop and not self._why_finished():
                step, games = loop.step, loop.games
                outcome = loop.run_round()
                self._unsaved = True
                with loop.stopwatch("logging"):
                    self.game_log.after_round(outcome)
                    self.curves.after_round()
                    self.filming.after_round(outcome)
                    write_traces(loop, self.session, self.writer, self.plan.folder.traces)
                    epsilon = schedules.epsilon(settings, loop.step)
                    progress.update(loop.step, self.game_log.average, epsilon, stop.seconds_left())
                    if time.monotonic() - self._status_at >= _STATUS_SECONDS:
                        self.write_status("running")
                self._evaluate_if_due(stop)
                if (
                    schedules.crossings(settings.checkpoint_steps, step, loop.step)
                    or schedules.crossings(settings.save_model_freq, games, loop.games)
                    or self._clock_says_save()
                ):
                    self.save()
        self.save()
        self._conclude(loop.step - first_step, time.monotonic() - started)

    def save(self) -> None:
        loop = self.loop
        if not self._unsaved:
            return
        with loop.stopwatch("saving"):
            loop.learner.updater.check_finite()
            self.game_log.log.sync()
            self.judge.log.sync()
            state = {
                "loop": loop.get_state(),
                "game_log": self.game_log.get_state(),
                "curves": self.curves.get_state(),
                "judge": self.judge.get_state(),
            }
            chunks = loop.learner.store.chunks()
            self.utility.save(self.session, loop.step, state, chunks, self.judge.best_step)
            self.saved_step, self._saved_at, self._unsaved = loop.step, time.monotonic(), False
            self.write_status("running")

    def write_status(self, state: str, **details: object) -> None:
        loop = self.loop
        details |= dict(
            saved_step=self.saved_step, episodes=loop.games, score=self.game_log.average
        )
        run_record.write_status(self.plan.folder, state, loop.step, **details)
        self._status_at = time.monotonic()

    def close(self) -> None:
        self.filming.close()
        self.loop.close()
        self.utility.close()

    def _first_weights(self) -> None:
        """Random ones stay, unless the run was imported or has --init_from."""
        play_steps = self.utility.play_checkpoints.steps_on_disk()
        if any(play_steps) or run_record.read_status(self.plan.folder).get("saved_step"):
            raise UsageError(
                f"the checkpoints in {self.utility.train_dir} are gone, so this run cannot "
                "continue; put them back, or give a new --run_name"
            )
        variables = play_variables(self.graph.inputs, self.graph.online)
        if play_steps:  # Only an import writes play weights at step 0.
            values = read_tensors(self.utility.play_checkpoints.load("0")[1])
        elif self.settings.init_from:
            source, weights = warm_start.read_source(self.settings)
            shapes = {name: tuple(variable.shape) for name, variable in variables.items()}
            values = warm_start.choose(self.settings, source, read_tensors(weights), shapes)
        else:
            return
        assign(self.session, variables, values)
        self.session.run(self.graph.copy_online)
        if "mean_state" in values:
            self.loop.learner.keep_mean_frame()

    def _evaluate_if_due(self, stop: StopRequest) -> None:
        if not self.judge.is_due(self.loop.step):
            return

        def keep_going() -> bool:
            if self._clock_says_save():
                self.save()
            return not stop

        # A stop leaves the evaluation due, so the next invocation begins with it.
        with self.loop.stopwatch("evaluating"):
            self._unsaved |= self.judge.evaluate(self.loop.step, keep_going)
        if self.judge.best_step == self.loop.step:
            self.save()

    def _clock_says_save(self) -> bool:
        return 0 < self.settings.checkpoint_seconds <= time.monotonic() - self._saved_at

    def _why_finished(self) -> str | None:
        return why_finished(self.settings, self.loop.step, self.loop.games, self.judge.means)

    def _conclude(self, steps: int, seconds: float) -> None:
        step, spent = self.loop.step, self.loop.stopwatch.seconds
        reason = None if self.judge.is_due(step) else self._why_finished()
        timing = {"steps": steps, "seconds": seconds} | spent
        self.write_status("finished" if reason else "paused", timing=timing)
        if steps:
            split = ", ".join(f"{phase} {spent[phase]:.1f}" for phase in spent)
            overlap = " (the emulator overlaps learning)" * (self.loop.envs.workers > 0)
            console.say(f"{steps:,} steps in {seconds:.1f} s, {steps / seconds:,.0f} steps/s")
            console.say(f"Seconds: {split}{overlap}")
        if self.game_log.average is not None:
            console.say(f"Recent training score: {self.game_log.average:.1f}")
        if reason:
            console.say(f"Finished at step {step:,}: {reason}.")
        else:
            console.say(f"Paused at step {step:,}: the same command continues it.")
