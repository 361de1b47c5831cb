"""Chooses how many workers an env is worth by timing it. Their number changes no result."""

import contextlib
import itertools
import math
import statistics
import time
from dataclasses import dataclass
from typing import Self

from agent.envs import ids
from agent.envs.base import EnvFault, EnvSettings
from agent.envs.generic import GenericEnv

_MIN_STEPS, _MAX_STEPS, _MAX_SECONDS = 3, 15, 0.2
# Below these, sending a round to a worker costs about as much as it saves.
_MIN_STEP_SECONDS, _MIN_ROUND_SECONDS = 0.3e-3, 2e-3
_MAX_WORKERS, _WORKER_BYTES = 64, 50 * 10**6


@dataclass(frozen=True)
class StepTime:
    seconds: float
    cpu_seconds: float  # The rest is spent waiting, as for a device or a server.

    @classmethod
    def of(cls, settings: EnvSettings) -> Self:
        """Medians over a few random steps, on a copy that is then closed."""
        clocks = []
        env = GenericEnv(ids.parse(settings.env), settings, draws=False)
        # If the fault is the env's own, training will meet it too, and report it.
        with contextlib.closing(env), contextlib.suppress(EnvFault):
            for _ in itertools.islice(env.wander(), _MAX_STEPS + 1):
                clocks.append((time.perf_counter(), time.process_time()))
                if len(clocks) > _MIN_STEPS and clocks[-1][0] - clocks[0][0] > _MAX_SECONDS:
                    break
        spans = [(b[0] - a[0], b[1] - a[1]) for a, b in itertools.pairwise(clocks)] or [(0, 0)]
        return cls(*map(statistics.median, zip(*spans, strict=True)))

    def workers(self, num_envs: int, cores: int, memory: int) -> int:
        """Enough to keep the cores busy, within `memory` bytes. 0 is this process."""
        if self.seconds < max(_MIN_STEP_SECONDS, _MIN_ROUND_SECONDS / num_envs):
            return 0
        per_core = max(1, int(self.seconds / max(self.cpu_seconds, 1e-6)))
        most = min(cores * per_core, num_envs, max(cores, _MAX_WORKERS), memory // _WORKER_BYTES)
        if most < 2:
            return 0
        # A round lasts as long as its fullest worker, so any more than these would add nothing.
        return math.ceil(num_envs / math.ceil(num_envs / most))
