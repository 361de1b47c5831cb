"""What a new run's settings depend on in its env, which is opened once to learn it."""

import contextlib
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import gymnasium as gym

from agent.action_layout import ActionLayout
from agent.envs import copies, ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import as_usage_error, env_spec
from agent.envs.generic import GenericEnv
from agent.envs.ids import EnvId
from agent.envs.native import FirstOfVector
from agent.envs.own_reward import layers
from settings import NO_ENV

_LIMITS = (
    "max_episode_steps", "max_episode_length", "max_steps", "max_timesteps", "episode_length",
    "horizon", "time_limit",
)  # fmt: skip

_JOYSTICK = ActionLayout.numbered(18)


@dataclass(frozen=True)
class EnvFacts:
    DEPENDS_ON: ClassVar = "env", "env_kwargs", "wrappers", "spaces", "observation", "channels"

    id: EnvId
    kind: str  # A picture, a grid or a vector.
    spec: Callable[[EnvSettings], EnvSpec]  # Under the rest of the settings.
    side: int = 0  # A grid's longer one.
    is_stack: bool = False  # A picture that is neither grey nor colour.
    has_quantities: bool = False  # Numbers that need scaling.
    has_masks: bool = False
    time_limit: int = 0  # In steps, if the env declares one.
    fixed_count: int = 0  # How many envs there are, if --num_envs cannot choose it.
    actions: ActionLayout = _JOYSTICK  # Numbered if they can be.

    @property
    def is_atari_screen(self) -> bool:
        return bool(self.id.rom) and not self.id.ram

    @classmethod
    def of(cls, settings: EnvSettings, may_step: bool = True) -> Self:
        env_id = ids.parse(settings.env)
        if env_id.rom:
            kind = "vector" if env_id.ram else "picture"
            return cls(env_id, kind, env_spec, has_quantities=env_id.ram)
        with contextlib.closing(GenericEnv(env_id, settings, draws=False)) as env, as_usage_error():
            env.reset()  # An env that cannot even start is refused here.
            if may_step and env_id.canonical != NO_ENV:
                env.check_pictures()
            has_masks, layout = env.has_masks(), env.spec.layout
            limit, count = time_limit(env.gym_env), _fixed_count(env_id, env.gym_env)
        shape = layout.frames.shape
        has_quantities = any(any(part.quantities) for part in layout.parts.values())
        is_stack = layout.kind == "picture" and shape[2] not in (1, 3)
        return cls(
            env_id, layout.kind, env.spec_under, max(shape[:2]), is_stack, has_quantities,
            has_masks, limit, count, env.spec.action_layout,
        )  # fmt: skip


def time_limit(env: gym.Env[Any, Any]) -> int:
    """The longest that the env or a wrapper declares, under any of the usual names; or 0."""
    holders: list[Any] = [*layers(env), env.unwrapped.spec]
    if isinstance(env, FirstOfVector):
        holders += layers(env.member)
    limits = [getattr(x, n, 0) for x in holders for name in _LIMITS for n in (name, f"_{name}")]
    found = [float(x) for x in limits if isinstance(x, numbers.Real)]
    return int(max([0.0, *filter(math.isfinite, found)]))


def _fixed_count(env_id: EnvId, env: gym.Env[Any, Any]) -> int:
    if isinstance(env, FirstOfVector) and env_id.canonical in ids.FACTORIES:
        return env.count
    return int(copies.is_given(env_id.canonical))
