"""The rules under which games are played and scored."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self

from agent.envs import ids
from agent.envs.base import EnvSettings
from agent.envs.factory import env_spec
from settings import Settings, UsageError, pick

# The settings that say which task it is. Each has an --eval_ counterpart.
TASK = "env", "env_kwargs", "wrappers", "game_mode", "difficulty"


@dataclass(frozen=True)
class Protocol:
    env: EnvSettings
    epsilon: float
    seed: int
    sample: bool = False
    scored_on: dict[str, Any] = field(default_factory=dict)  # How its task differs from training's.

    @classmethod
    def of(cls, s: Settings) -> Self:
        """The run's own rules, as the --eval_* settings change them."""
        asked = {name: getattr(s, f"eval_{name}") for name in TASK} | {"env": None}
        changes = {n: x for n, x in asked.items() if x is not None and x != getattr(s, n)}
        scored_on = dict(changes)
        if s.eval_env:
            other = ids.parse(s.eval_env)
            changes |= dict(env=other.canonical, frame_skip=other.frame_skip, sticky=other.sticky)
            # Another spelling of an Atari game only changes its rules.
            if (other.rom or other.canonical) != (ids.rom_of(s.env) or s.env):
                scored_on["env"] = other.canonical
        if s.eval_noop_max is not None:
            changes["noop_max"] = s.eval_noop_max
        if s.eval_max_frames is not None:
            changes["max_frames"] = s.eval_max_frames
        env = dataclasses.replace(pick(EnvSettings, s), **changes)
        return cls(env, s.eval_epsilon, s.eval_seed, s.eval_sample, scored_on)

    def describe(self) -> dict[str, object]:
        rules = ["env", "max_frames"]
        if ids.parse(self.env.env).rom:
            rules += ["frame_skip", "sticky", "noop_max", "full_action_space"]
        rules += [name for name in ("env_kwargs", "wrappers") if getattr(self.env, name)]
        described = {name: getattr(self.env, name) for name in rules}
        described |= {"epsilon": self.epsilon, "seed": self.seed}
        described |= {"scored_on": self.scored_on} if self.scored_on else {}
        return described | ({"sample": True} if self.sample else {})

    def matches(self, described: dict[str, object]) -> bool:
        """Whether this run's earlier evaluation had these rules. One that names no arguments
        had the run's own."""
        ours = self.describe()
        return {name: ours[name] for name in ours.keys() & {"env_kwargs"}} | described == ours


def check_protocol(s: Settings) -> None:
    """Refuses an env to score on that the run's network could not play."""
    ours, protocol = pick(EnvSettings, s), Protocol.of(s)
    if not protocol.scored_on and protocol.env.env == s.env:
        return
    other, is_atari = protocol.env, bool(ids.rom_of(protocol.env.env))
    if is_atari and (other.env_kwargs or other.wrappers):
        raise UsageError("--eval_env_kwargs and --eval_wrappers are not for Atari games")
    if not is_atari and (other.game_mode, other.difficulty) != (None, None):
        raise UsageError(f"--eval_game_mode and --eval_difficulty are for Atari, not {other.env}")
    trained, scored = env_spec(ours), env_spec(other)
    if trained.layout != scored.layout:
        seen = [x.observer.space if x.observer else x.layout.shape for x in (scored, trained)]
        raise UsageError(
            f"the env to score on, {other.env}, does not fit: its observations are {seen[0]}, and "
            f"the agent learned from {seen[1]}"
        )
    offered = [
        x.actions.space if x.observer and x.actions else x.action_names for x in (scored, trained)
    ]
    if offered[0] != offered[1]:
        raise UsageError(
            f"the env to score on, {other.env}, does not fit: its actions are {offered[0]}, and "
            f"the agent's are {offered[1]}"
        )
