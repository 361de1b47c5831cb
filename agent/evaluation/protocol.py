"""The rules under which games are played and scored."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from agent.envs import ids
from agent.envs.base import EnvSettings
from settings import Settings, UsageError, pick


@dataclass(frozen=True)
class Protocol:
    env: EnvSettings
    epsilon: float
    seed: int
    sample: bool = False

    @classmethod
    def of(cls, s: Settings) -> Self:
        """The run's own rules, as the --eval_* settings change them."""
        changes = _other_spelling(s.env, s.eval_env) if s.eval_env else {}
        if s.eval_noop_max is not None:
            changes["noop_max"] = s.eval_noop_max
        if s.eval_max_frames is not None:
            changes["max_frames"] = s.eval_max_frames
        env = dataclasses.replace(pick(EnvSettings, s), **changes)
        return cls(env, s.eval_epsilon, s.eval_seed, s.eval_sample)

    def describe(self) -> dict[str, object]:
        rules = ["env", "max_frames"]
        if ids.parse(self.env.env).rom:
            rules += ["frame_skip", "sticky", "noop_max", "full_action_space"]
        rules += [name for name in ("env_kwargs", "wrappers") if getattr(self.env, name)]
        described = {name: getattr(self.env, name) for name in rules}
        described |= {"epsilon": self.epsilon, "seed": self.seed}
        return described | ({"sample": True} if self.sample else {})

    def matches(self, described: dict[str, object]) -> bool:
        """Whether this run's earlier evaluation had these rules. One that names no arguments
        had the run's own."""
        ours = self.describe()
        return {name: ours[name] for name in ours.keys() & {"env_kwargs"}} | described == ours


def _other_spelling(env: str, eval_env: str) -> dict[str, Any]:
    # Compared as text first, because parsing imports the module, and only the env's is vetted.
    same = ids.split(eval_env)[0] in (None, ids.split(env)[0])
    same = same and ids.game_of(eval_env) == ids.game_of(env)
    ours = ids.parse(env)
    if not same or (other := ids.parse(eval_env)).ram != ours.ram:
        raise UsageError(f"--eval_env={eval_env} is not a spelling of {env}")
    return dict(env=other.canonical, frame_skip=other.frame_skip, sticky=other.sticky)
