"""Trains on a Gymnasium `VectorEnv`, stepping all of its envs in one call."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.fingerprint import Fingerprint
from agent.envs.generic import GenericEnv
from agent.envs.group import EnvGroup, Screen, screen_of, step_record
from agent.envs.native import Batch, FirstOfVector
from settings import UsageError


class NativeGroup(EnvGroup):
    """An `EnvGroup` of one env, through which it reaches all of the others.

    In Gymnasium's next-step mode, an env spends the step after an episode on its reset. Where it
    cannot be reset alone beforehand, that step is `idle`: it is stored as an episode of its own,
    in which the last observation stays as it is and nothing is paid.
    """

    def __init__(self, settings: EnvSettings) -> None:
        super().__init__(settings, 1, fingerprint=Fingerprint())  # No state is restored.
        if (count := self._vector.count) != settings.num_envs:
            self.close()
            raise UsageError(
                f"{settings.env} holds {count} envs, but the run has {settings.num_envs}"
            )
        self.steps = np.zeros(count, step_record(self.spec, len(settings.info_names)))
        self._lengths, self._awaits_reset = np.zeros(count, int), np.zeros(count, bool)

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
        env = self._env
        env.seed(seeds[0])
        self._lengths[:], self._awaits_reset[:] = 0, False
        with env.blaming("reset"):
            shown = env.call(self._vector.reset_all, env.take_seed())
            return [env.frame(x, info, over=False) for x, info in shown]

    def step(
        self, actions: np.ndarray, draw: bool, turn: bool = False
    ) -> tuple[np.ndarray, Screen]:
        env, vector, steps = self._env, self._vector, self.steps
        with env.blaming("a step"):
            batch = env.call(vector.step_all, [env.own_action(action) for action in actions])
            ended = self._record(batch)
            screen = screen_of(env) if draw else None
            if not vector.resets_singly:
                self._awaits_reset = ended
            elif ended.any():
                shown = env.call(vector.reset_some, ended)
                steps["first_frame"][ended] = [env.frame(x, info, over=False) for x, info in shown]
        return steps, screen

    def get_states(self, omit: set[str]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        return [{} for _ in self.steps], {}

    def set_states(self, states: list[dict[str, Any]], values: dict[str, Any]) -> None:
        raise CannotRestore("a vector env's episodes are not saved")

    def _record(self, batch: Batch) -> np.ndarray:
        """Fills in `steps`, and returns which envs have still to be reset."""
        env, steps, idle = self._env, self.steps, self._awaits_reset
        if not np.isfinite(batch.rewards[~idle]).all():
            raise ValueError(f"it gave rewards of {batch.rewards.tolist()}")
        self._lengths += ~idle
        too_long = (self._lengths >= self._settings.max_frames) & self._vector.resets_singly
        terminated = batch.terminated & ~idle
        over = (terminated | batch.truncated | too_long) & ~idle
        steps["terminated"], steps["truncated"], steps["idle"] = (
            terminated,
            over & ~terminated,
            idle,
        )
        steps["reward"] = np.where(idle, 0, batch.rewards)
        steps["own_reward"] = np.where(idle, 0, batch.own_rewards)
        self._lengths[over] = 0

        frames, first_frames, needs_reset = steps["frame"], steps["first_frame"], over.copy()
        for i in range(len(steps)):
            shown = batch.shown(i)
            if idle[i]:
                first_frames[i] = env.frame(*shown, over=False)
            elif not over[i]:
                frames[i] = env.frame(*shown, over=False)
            else:
                final, ended_itself = batch.final(i), batch.terminated[i] or batch.truncated[i]
                if ended_itself and not final and self._vector.mode == AutoresetMode.SAME_STEP:
                    raise ValueError('it resets in the same step, but gave no info["final_obs"]')
                frames[i] = env.frame(*(final or shown), over=True)
                steps["info"][i] = env.numbers((final or shown)[1])
                first_frames[i] = env.frame(*shown, over=False) if final else frames[i]
                needs_reset[i] = not final
        return np.asarray(needs_reset)

    @property
    def _env(self) -> GenericEnv:
        (env,) = self.envs
        assert isinstance(env, GenericEnv)
        return env

    @property
    def _vector(self) -> FirstOfVector:
        assert isinstance(self._env.gym_env, FirstOfVector)
        return self._env.gym_env
