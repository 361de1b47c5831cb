"""Several games stepped one after another in this process."""

import contextlib
from typing import Any, Protocol

import numpy as np

from agent.envs.base import CannotRestore, Env, EnvFault, EnvSettings, EnvSpec, Step
from agent.envs.factory import close_all, make_env
from agent.envs.fingerprint import Fingerprint
from agent.envs.tables import Tables
from agent.user_code.generators import GlobalGenerators
from settings import RunError

Screen = np.ndarray | Exception | None
States = tuple[list[dict[str, Any]], dict[str, Any]]


def step_record(spec: EnvSpec, info_count: int) -> np.dtype[Any]:
    """One env's step: the fields of `Step`, then the next game's first frame if it ended."""
    frame = spec.layout.dtype, spec.layout.shape
    fields: list[Any] = [("frame", *frame), ("reward", np.float64), ("own_reward", np.float64)]
    fields += [(name, np.bool_) for name in ("terminated", "truncated", "life_lost")]
    fields += [("info", np.float64, (info_count,)), ("ended_by_wrapper", np.bool_)]
    fields += [("idle", np.bool_)]  # A vector env spent this step on a reset.
    return np.dtype([*fields, ("first_frame", *frame)])


class Group(Protocol):
    """A run's envs, wherever they are. `EnvGroup` describes the methods."""

    spec: EnvSpec
    fingerprint: Fingerprint
    steps: np.ndarray
    place: str  # Where they step, if not in this process.

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]: ...

    def step(self, actions: np.ndarray, draw: bool, turn: bool) -> tuple[np.ndarray, Screen]: ...

    def get_states(self, omit: set[str]) -> States: ...

    def set_states(self, states: list[dict[str, Any]], values: dict[str, Any]) -> None: ...

    def lend(self) -> None: ...

    def take_back(self, seeds: list[np.random.SeedSequence], restore: bool) -> list[np.ndarray]: ...

    def close(self) -> None: ...


class EnvGroup:
    place = ""

    def __init__(
        self,
        settings: EnvSettings,
        count: int,
        first: int = 0,
        fingerprint: Fingerprint | None = None,
        busy: Any = None,
    ) -> None:
        """`first` is its first env's index in the run, where only env 0 is ever drawn.

        In a worker, `busy[0]` tells the trainer which env is being called."""
        self.fingerprint = fingerprint or Fingerprint.of(settings)
        self._settings, self._indices = settings, range(first, first + count)
        self._busy = [first] if busy is None else busy
        self._saved: States | None = None  # For the next turn of training.
        self._saved_before_reset = False
        self.envs: list[Env] = []
        self._open()
        self.spec = self.envs[0].spec
        self.steps = np.zeros(count, step_record(self.spec, len(settings.info_names)))

    def start(self, seeds: list[np.random.SeedSequence]) -> list[np.ndarray]:
        frames = []
        for index, env, seed in zip(self._indices, self.envs, seeds, strict=True):
            self._busy[0] = index
            env.seed(seed)
            frames.append(env.reset())
        return frames

    def step(
        self, actions: np.ndarray, draw: bool, turn: bool = False
    ) -> tuple[np.ndarray, Screen]:
        """The records, which the next call overwrites, and the first env's screen with `draw`.

        With `turn`, the one env will be lent to an evaluation if its episode ends."""
        screen: Screen = None
        records, steps = self.steps, []
        # Python's own integers are quicker to look up.
        each = actions.tolist() if actions.ndim == 1 and actions.dtype.kind in "iu" else actions
        self._saved = None
        with GlobalGenerators.in_turn():
            for i, (env, action) in enumerate(zip(self.envs, each, strict=True)):
                self._busy[0] = self._indices[i]
                step = env.step(action)
                if draw and i == 0:
                    screen = screen_of(env)
                if step.terminated or step.truncated:
                    if turn:
                        self._saved, self._saved_before_reset = self.get_states(set()), True
                    records["info"][i] = step.info
                    records["first_frame"][i] = env.reset()
                steps.append(step)
        columns = dict(zip(Step._fields, zip(*steps, strict=True), strict=True))
        frames = records["frame"]  # Joining their bytes is quicker, above all for records.
        joined = b"".join([frame.tobytes() for frame in columns["frame"]])
        frames[:] = np.frombuffer(joined, frames.dtype).reshape(frames.shape)
        for name in columns.keys() - {"frame", "info"}:
            records[name] = columns[name]
        return records, screen

    def each(self, method: str, arguments: dict[int, tuple[Any, ...]]) -> dict[int, Any]:
        """Calls that method of some of the envs, by their places here. Nothing is restarted."""
        results = {}
        for i, given in arguments.items():
            self._busy[0] = self._indices[i]
            results[i] = getattr(self.envs[i], method)(*given)
        return results

    def get_states(self, omit: set[str]) -> States:
        """Each env's state, and the tables that they refer to, except those in `omit`."""
        tables = Tables(omit=omit)
        return [env.get_state(tables) for env in self.envs], tables.values

    def set_states(self, states: list[dict[str, Any]], values: dict[str, Any]) -> None:
        tables = Tables(values)
        for env, state in zip(self.envs, states, strict=True):
            env.set_state(state, tables)

    def lend(self) -> None:
        """Lets go of the env, so that an evaluation can open it."""
        if not self._saved:
            self._saved, self._saved_before_reset = self.get_states(set()), False
        self.close()

    def take_back(self, seeds: list[np.random.SeedSequence], restore: bool) -> list[np.ndarray]:
        """Returns the first frames of new episodes, or none if the old ones go on.

        With `restore`, the env is put back to just before its last reset, which is then done
        again. So plain data trains as if it had never been lent, and a device is really reset."""
        self._open()
        frames, saved, self._saved = self.start(seeds), self._saved, None
        assert saved
        if not restore:
            return frames
        with contextlib.suppress(CannotRestore):
            self.set_states(*saved)
            return [env.reset() for env in self.envs] if self._saved_before_reset else []
        return frames

    def close(self) -> None:
        envs, self.envs = self.envs, []
        close_all(envs)

    def _open(self) -> None:
        try:
            for index in self._indices:
                self._busy[0] = index
                self.envs.append(make_env(self._settings, draws=index == 0, copy=index))
        except BaseException:
            self.close()
            raise


def screen_of(env: Env) -> Screen:
    try:
        return env.screen()
    except EnvFault:  # It was stuck, and the run is stopping.
        raise
    except RunError as error:  # A picture is not worth a training run.
        return error
