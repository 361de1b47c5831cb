"""Several games stepped one after another in this process."""

from typing import Any

import numpy as np

from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import make_env
from agent.envs.fingerprint import Fingerprint
from agent.envs.tables import Tables
from settings import RunError

Screen = np.ndarray | Exception | None


def step_record(spec: EnvSpec, info_count: int) -> np.dtype[Any]:
    """One env's step: the fields of `Step`, then the next game's first frame if it ended."""
    frame = spec.layout.dtype, spec.layout.shape
    fields: list[Any] = [("frame", *frame), ("reward", np.float64), ("own_reward", np.float64)]
    fields += [(name, np.bool_) for name in ("terminated", "truncated", "life_lost")]
    fields += [("info", np.float64, (info_count,)), ("ended_by_wrapper", np.bool_)]
    return np.dtype([*fields, ("first_frame", *frame)])


class EnvGroup:
    def __init__(
        self, settings: EnvSettings, count: int, first: int = 0, in_worker: bool = False
    ) -> None:
        """`first` is its first env's index in the run, where only env 0 is ever drawn."""
        self.fingerprint = Fingerprint() if in_worker else Fingerprint.of(settings)
        self.envs = [make_env(settings, draws=first + i == 0) for i in range(count)]
        self.spec = self.envs[0].spec
        self.steps = np.zeros(count, step_record(self.spec, len(settings.info_names)))

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
        for env, seed in zip(self.envs, seeds, strict=True):
            env.seed(seed)
        return [env.reset() for env in self.envs]

    def step(self, actions: np.ndarray, draw: bool) -> tuple[np.ndarray, Screen]:
        """The records, which the next call overwrites, and the first env's screen with `draw`."""
        screen: Screen = None
        for index, (env, action) in enumerate(zip(self.envs, actions.tolist(), strict=True)):
            step = env.step(action)
            if draw and index == 0:
                try:
                    screen = env.screen()
                except RunError as error:  # A picture is not worth a training run.
                    screen = error
            self.steps[index] = (
                *step,
                env.reset() if step.terminated or step.truncated else step.frame,
            )
        return self.steps, screen

    def get_states(self, omit: set[str]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Each env's state, and the tables that they refer to, except those in `omit`."""
        tables = Tables(omit=omit)
        return [env.get_state(tables) for env in self.envs], tables.values

    def set_states(self, states: list[dict[str, Any]], values: dict[str, Any]) -> None:
        tables = Tables(values)
        for env, state in zip(self.envs, states, strict=True):
            env.set_state(state, tables)

    def close(self) -> None:
        for env in self.envs:
            env.close()
