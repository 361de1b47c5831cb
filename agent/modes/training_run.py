"""One invocation of training: the loop, those who watch it, and its checkpoints."""

import contextlib
import time

from tensorflow.compat import v1

from agent import build, schedules
from agent.envs.batch import EnvBatch, Group
from agent.modes.first_weights import set_first_weights
from agent.modes.plan import Plan
from agent.modes.stopping import why_finished
from agent.modes.watchers.everyone import Watchers
from settings import Options, RunError
from utils import console, run_record
from utils.progress import Progress
from utils.stop_request import StopRequest
from utils.train_checkpoints import Checkpoint
from utils.utility import Utility

_STATUS_SECONDS = 2.0


def train_until_stopped(plan: Plan, group: Group, options: Options, stop: StopRequest) -> None:
    settings = plan.record.settings
    with contextlib.ExitStack() as cleanup:
        session = cleanup.enter_context(build.make_training_session(settings, plan.spec))
        envs = build.make_envs(settings, group)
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
        self.watchers = Watchers(settings, self.loop, session, self.graph, self.utility)
        self.judge = self.watchers.judge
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
            set_first_weights(
                self.settings, self.utility, self.session, self.graph, self.loop.learner
            )
            return
        self.utility.train_saver.restore(self.session, checkpoint.weights)
        if reset_replay and not checkpoints.forget_replay_if_damaged():
            console.say("The replay is whole, so --reset_replay keeps it")
            reset_replay = False
        self._unsaved = reset_replay
        chunks = None if reset_replay else checkpoints.read_replay()
        reason = self.loop.set_state(checkpoint.state["loop"], chunks)
        self.watchers.set_state(checkpoint.state, new_games=bool(reason))
        self.saved_step = checkpoint.step
        console.say(
            f"Resuming at step {checkpoint.step:,}" + " with an empty replay" * reset_replay
        )
        if reason:
            console.warn(f"starting new games, as the saved ones cannot be restored: {reason}")

    def start_writing(self) -> None:
        self.plan.record.write(self.plan.folder)
        self.watchers.start(self.utility.start_training(self.session, self.checkpoint))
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
                    self.watchers.after_round(outcome)
                    self._show_progress(progress, stop)
                self._evaluate_if_due(stop)
                if self._counts_say_save(step, games) or self._clock_says_save():
                    self.save()
        self.save()
        self._conclude(loop.step - first_step, time.monotonic() - started)

    def save(self) -> None:
        loop = self.loop
        if not self._unsaved:
            return
        with loop.stopwatch("saving"):
            loop.learner.updater.check_finite()
            self.watchers.sync_logs()
            state = {"loop": loop.get_state()} | self.watchers.get_state()
            chunks = loop.learner.store.chunks()
            self.utility.save(self.session, loop.step, state, chunks, self.judge.best_step)
            self.saved_step, self._saved_at, self._unsaved = loop.step, time.monotonic(), False
            self.write_status("running")

    def write_status(self, state: str, **details: object) -> None:
        loop, score = self.loop, self.watchers.game_log.average
        details |= dict(saved_step=self.saved_step, episodes=loop.games, score=score)
        run_record.write_status(self.plan.folder, state, loop.step, **details)
        self._status_at = time.monotonic()

    def close(self) -> None:
        self.watchers.close()
        self.loop.close()
        self.utility.close()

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

    def _show_progress(self, progress: Progress, stop: StopRequest) -> None:
        step, score = self.loop.step, self.watchers.game_log.average
        progress.update(step, score, schedules.epsilon(self.settings, step), stop.seconds_left())
        if time.monotonic() - self._status_at >= _STATUS_SECONDS:
            self.write_status("running")

    def _counts_say_save(self, step_before: int, games_before: int) -> bool:
        return bool(
            schedules.crossings(self.settings.checkpoint_steps, step_before, self.loop.step)
            or schedules.crossings(self.settings.save_model_freq, games_before, self.loop.games)
        )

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
        if (score := self.watchers.game_log.average) is not None:
            console.say(f"Recent training score: {score:.1f}")
        if reason:
            console.say(f"Finished at step {step:,}: {reason}.")
        else:
            console.say(f"Paused at step {step:,}: the same command continues it.")
