"""Envs for an evaluation's games. Slow ones step at the same time, in workers."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from agent.envs import copies, ids, making
from agent.envs.base import FIRST_EVALUATION_COPY, EnvSettings, EnvSpec, Step
from agent.envs.factory import close_all, env_spec, make_envs
from agent.envs.group import step_record
from agent.envs.timing import StepTime
from agent.envs.workers import Workers
from utils.system import machine

_MIN_STEP_SECONDS = 2e-3  # Workers take a second or two to start, for each evaluation.


class Playable(Protocol):
    """The part of `Env` that playing a game needs."""

    spec: EnvSpec

    def seed(self, seed: np.random.SeedSequence) -> None: ...

    def reset(self) -> np.ndarray: ...

    def step(self, action: Any) -> Step: ...


class _InWorker:
    def __init__(self, workers: Workers, index: int, spec: EnvSpec) -> None:
        self.workers, self.index, self.spec = workers, index, spec

    def seed(self, seed: np.random.SeedSequence) -> None:
        self.workers.each("seed", {self.index: (seed,)})

    def reset(self) -> np.ndarray:
        return np.asarray(self.workers.each("reset", {self.index: ()})[self.index])

    def step(self, action: Any) -> Step:
        return step_all([self], [action])[0]


def workers_for(settings: EnvSettings, count: int, env_workers: int | None) -> int:
    """How many `count` games at once are worth, by timing the env. No score depends on it.

    `env_workers` is the run's setting, where 0 keeps every env in this process."""
    if env_workers == 0 or ids.rom_of(settings.env):
        return 0
    if copies.is_one_copy(settings) or (step := StepTime.of(settings)).seconds < _MIN_STEP_SECONDS:
        return 0
    if env_spec(settings).is_vector_env:
        return 0
    return step.workers(count, machine.cpu_count(), machine.available_memory() // 2)


@contextlib.contextmanager
def opened(
    settings: EnvSettings, count: int, draws: bool, workers: int
) -> Iterator[Sequence[Playable]]:
    """Without `workers`, or if the env works only in this process, they are whole `Env`s."""
    with contextlib.ExitStack() as cleanup:
        envs: Sequence[Playable] = []
        if workers and count > 1:
            with contextlib.suppress(making.CannotShare):
                spec = env_spec(settings)
                pool = Workers(
                    settings, making.share_with_worker(settings.env, settings.wrappers),
                    step_record(spec, len(settings.info_names)),
                    range(FIRST_EVALUATION_COPY, FIRST_EVALUATION_COPY + count), workers,
                )  # fmt: skip
                cleanup.callback(pool.close)
                pool.wait_until_open()
                envs = [_InWorker(pool, index, spec) for index in range(count)]
        if not envs:
            cleanup.callback(close_all, envs := make_envs(settings, count, draws))
        yield envs


def step_all(envs: Sequence[Playable], actions: Sequence[Any]) -> list[Step]:
    apart = [env for env in envs if isinstance(env, _InWorker)]
    if not apart:
        return [env.step(action) for env, action in zip(envs, actions, strict=True)]
    asked = {env.index: (action,) for env, action in zip(apart, actions, strict=True)}
    steps = apart[0].workers.each("step", asked)
    return [steps[env.index] for env in apart]
