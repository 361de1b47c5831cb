"""Runs the loop with its hooks, and decides when to evaluate, save and stop."""

from __future__ import annotations

import dataclasses
import time

from agent.envs.base import EnvSpec
from agent.evaluation.protocol import Protocol
from agent.networks.diagnostics import build_diagnostics
from agent.training.callbacks import Callbacks
from agent.training.first_weights import first_weights
from agent.training.hooks.base import Hook
from agent.training.hooks.curves import Curves, Diagnostics, SettingsText
from agent.training.hooks.evaluator import Evaluator, EvaluatorSettings
from agent.training.hooks.game_log import GameLog
from agent.training.hooks.live_view import LiveView
from agent.training.hooks.traces import Traces
from agent.training.hooks.video import VideoRecorder
from agent.training.loop import Loop, Round
from agent.training.stopping import why_finished
from settings import Settings, UsageError, pick
from utils.checkpoints.train_checkpoints import Checkpoint
from utils.cli import console
from utils.cli.progress import Progress
from utils.run_folder.run_record import RunRecord
from utils.system.stop_request import StopRequest
from utils.system.tensorflow_loader import v1
from utils.utility import Utility

_STATUS_SECONDS = 2.0


class Trainer:
    def __init__(
        self,
        s: Settings,
        spec: EnvSpec,
        utility: Utility,
        loop: Loop,
        callbacks: Callbacks,
        render: bool = False,
    ) -> None:
        """Adds the hooks to the loop's graph, finalizes it and initialises its variables."""
        self.settings, self.utility, self.loop, self._callbacks = s, utility, loop, callbacks
        self.session = session = loop.algorithm.context.session
        algorithm, model = self.loop.algorithm, self.loop.algorithm.model
        self._play_variables = model.acting.variables

        policy, protocol = model.acting.forward(session), Protocol.of(s)
        self.evaluator = Evaluator(
            pick(EvaluatorSettings, s), protocol, policy, session, utility, callbacks
        )
        self.game_log = GameLog(
            utility, session, algorithm.epsilon, s.num_envs, protocol.env.info_names, callbacks
        )
        self.video = VideoRecorder(
            utility, s.video_freq, spec.steps_per_second, callbacks, s.steps, s.num_envs
        )
        self.live_view = LiveView(s.env if render and loop.envs else None)
        diagnostics = build_diagnostics(model, spec.action_names, s.frame_stack)
        self.hooks: list[Hook] = [
            self.game_log,
            SettingsText(session, dataclasses.asdict(s)),
            Curves(session, algorithm, s.log_freq, callbacks),
            Diagnostics(session, diagnostics, s.diagnostics_freq),
            self.evaluator,
            self.video,
            self.live_view,
            Traces(utility),
        ]

        utility.build_savers(self._play_variables)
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
            shapes = {name: tuple(v.shape) for name, v in self._play_variables.items()}
            self.loop.learner.take_weights(first_weights(self.settings, self.utility, shapes))
            self.loop.learner.study_dataset()
            return
        if (count := len(checkpoint.state["loop"]["learner"]["store"]["newest"])) != (
            self.settings.num_envs
        ):
            raise UsageError(f'settings.json has been changed; put back "num_envs": {count}')
        self.utility.train_saver.restore(self.session, checkpoint.weights)
        if reset_replay and not checkpoints.forget_replay_if_damaged():
            console.say("The replay is not damaged, so --reset_replay keeps it")
            reset_replay = False
        self._unsaved = reset_replay
        chunks = None if reset_replay else checkpoints.read_replay()
        why_new_games = self.loop.set_state(checkpoint.state["loop"], chunks)
        for hook in self.hooks:
            if hook.state_key:
                hook.set_state(checkpoint.state[hook.state_key])
        self.saved_step = checkpoint.step
        console.say(
            f"Resuming at step {checkpoint.step:,}" + " with an empty replay" * reset_replay
        )
        if why_new_games:
            self.game_log.begin_games(self.loop.position)
            console.warn(
                f"starting new episodes, as the saved ones cannot be restored: {why_new_games}"
            )
        if self.loop.envs and self.loop.envs.has_changed:
            self.evaluator.forget_scores("the earlier evaluations were of the env before its edit")

    def start_writing(self, record: RunRecord) -> None:
        self.utility.write_record(record)
        writer = self.utility.start_training(self.session, self.checkpoint)
        for hook in self.hooks:
            hook.start(writer, self.loop.position)
        if self.checkpoint:
            self.utility.save_play_weights(self.session, self.loop.step, self.evaluator.best_step)
        self.checkpoint = None  # Its weights are not worth holding in memory.
        self.write_status("running")
        run = {"id": record.run_id, "folder": self.utility.folder.root, "step": self.loop.step}
        run |= {"settings": dataclasses.asdict(self.settings), "provenance": record.provenance[-1]}
        self._callbacks.tell("on_start", run)

    def train(self, stop: StopRequest) -> None:
        loop, settings = self.loop, self.settings
        started = self._saved_at = self._status_at = time.monotonic()
        first_step, takes_turns = loop.step, bool(loop.envs and loop.envs.take_turns)
        with Progress(loop.step, settings.steps, settings.log_console) as progress:
            self._evaluate_if_due(stop)
            while not stop and not self._callbacks.wants_stop and not self._why_finished():
                if loop.take_back_envs():
                    self.game_log.begin_games(loop.position)
                turn = takes_turns and self.evaluator.is_due(loop.step + settings.num_envs)
                draw = self.live_view.wants_a_picture() or self.video.is_recording
                record = loop.run_round(draw, turn)
                self._unsaved = True
                with loop.stopwatch("logging"):
                    for hook in self.hooks:
                        hook.after_round(record)
                    self._show_progress(progress, stop)
                self._evaluate_if_due(stop)
                if self._counts_say_save(record) or self._clock_says_save():
                    self.save()
        self.save()
        self._conclude(loop.step - first_step, time.monotonic() - started)

    def save(self) -> None:
        loop = self.loop
        if not self._unsaved:
            return
        with loop.stopwatch("saving"):
            loop.learner.check_finite()
            state = {hook.state_key: hook.get_state() for hook in self.hooks if hook.state_key}
            state["loop"] = loop.get_state()
            best_step = self.evaluator.best_step
            self.utility.save(self.session, loop.step, state, loop.learner.chunks(), best_step)
            self.saved_step, self._saved_at, self._unsaved = loop.step, time.monotonic(), False
            self.write_status("running")

    def write_status(self, state: str, **details: object) -> None:
        loop, score = self.loop, self.game_log.average
        details |= dict(saved_step=self.saved_step, episodes=loop.games, score=score)
        self.utility.write_status(state, loop.step, **details)
        self._status_at = time.monotonic()

    def close(self) -> None:
        for hook in self.hooks:
            hook.close()
        self.utility.close()

    def _evaluate_if_due(self, stop: StopRequest) -> None:
        if not self.evaluator.is_due(self.loop.step):
            return
        if (envs := self.loop.envs) and envs.take_turns:
            if envs.lengths[0] and not self._why_finished():
                return  # Training keeps the one env until its episode is over.
            envs.lend()

        def keep_going() -> bool:
            if self._clock_says_save():
                self.save()
            return not stop

        # A stop leaves the evaluation due, so the next invocation begins with it.
        with self.loop.stopwatch("evaluating"):
            self._unsaved |= self.evaluator.evaluate(self.loop.step, keep_going)
        if self.evaluator.best_step == self.loop.step:
            self.save()

    def _show_progress(self, progress: Progress, stop: StopRequest) -> None:
        step, score = self.loop.step, self.game_log.average
        progress.update(step, score, self.loop.algorithm.epsilon(step), stop.seconds_left())
        if time.monotonic() - self._status_at >= _STATUS_SECONDS:
            self.write_status("running")

    def _counts_say_save(self, record: Round) -> bool:
        s = self.settings
        return record.passed_steps(s.checkpoint_steps) or record.passed_games(s.save_model_freq)

    def _clock_says_save(self) -> bool:
        return 0 < self.settings.checkpoint_seconds <= time.monotonic() - self._saved_at

    def _why_finished(self) -> str | None:
        return why_finished(self.settings, self.loop.step, self.loop.games, self.evaluator.means)

    def _conclude(self, steps: int, seconds: float) -> None:
        step, spent = self.loop.step, self.loop.stopwatch.seconds
        reason = None if self.evaluator.is_due(step) else self._why_finished()
        timing = {"steps": steps, "seconds": seconds} | spent
        self.write_status("finished" if reason else "paused", timing=timing)
        if steps:
            split = ", ".join(f"{phase} {spent[phase]:.1f}" for phase in spent)
            overlap = " (play overlaps learning)" * bool(
                self.loop.envs and self.loop.threads.overlaps
            )
            console.say(f"{steps:,} steps in {seconds:.1f} s, {steps / seconds:,.0f} steps/s")
            console.say(f"Seconds: {split}{overlap}")
        if (score := self.game_log.average) is not None:
            console.say(f"Recent training score: {score:.1f}")
        if reason:
            console.say(f"Finished at step {step:,}: {reason}.")
        else:
            console.say(f"Paused at step {step:,}: the same command continues it.")
