"""What a new run's settings depend on in its env, which is opened once to learn it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import as_usage_error, env_spec
from agent.envs.generic import GenericEnv
from agent.envs.ids import EnvId


@dataclass(frozen=True)
class EnvFacts:
    DEPENDS_ON: ClassVar = "env", "env_kwargs", "wrappers", "observation", "channels"

    id: EnvId
    kind: str  # A picture, a grid or a vector.
    spec: Callable[[EnvSettings], EnvSpec]  # Under the rest of the settings.
    side: int = 0  # A grid's longer one.
    is_stack: bool = False  # A picture that is neither grey nor colour.
    has_quantities: bool = False  # Numbers that need scaling.
    has_masks: bool = False

    @property
    def is_atari_screen(self) -> bool:
        return bool(self.id.rom) and not self.id.ram

    @classmethod
    def of(cls, settings: EnvSettings) -> Self:
        env_id = ids.parse(settings.env)
        if env_id.rom:
            kind = "vector" if env_id.ram else "picture"
            return cls(env_id, kind, env_spec, has_quantities=env_id.ram)
        with contextlib.closing(GenericEnv(env_id, settings, draws=False)) as env, as_usage_error():
            env.reset()  # So that an env which cannot even start is refused before a run is made.
            has_masks, layout = env.has_masks(), env.spec.layout
        shape = layout.frames.shape
        has_quantities = any(any(part.quantities) for part in layout.parts.values())
        is_stack = layout.kind == "picture" and shape[2] not in (1, 3)
        return cls(
            env_id, layout.kind, env.spec_under, max(shape[:2]), is_stack, has_quantities, has_masks
        )
