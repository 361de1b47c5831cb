"""Turns what a user's program hands a policy into states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agent.envs.base import EnvSpec, first_state, push_frame
from agent.envs.generic import mask_in
from settings import UsageError


class StateReader:
    """It takes the env's own observations, preprocessed states, and Gymnasium's frame stacks."""

    def __init__(self, spec: EnvSpec, frame_stack: int) -> None:
        self._spec, self._frame_stack = spec, frame_stack
        self._shape = spec.state_shape(frame_stack)
        self._last: np.ndarray | None = None

    def forget(self) -> None:
        self._last = None

    def one(self, given: Any, mask: Any, remember: bool = False) -> np.ndarray:
        """With `remember`, a single observation joins the stack of those before it."""
        if (state := self._as_state(given)) is not None:
            return state
        observer, actions = self._spec.observer, self._spec.actions
        if not observer or not actions:
            raise UsageError(
                f"this agent takes states of shape {self._shape}, not {np.shape(given)}; "
                "policy.make_env() gives those"
            )
        try:
            mask = mask_in(mask, given) if mask is None or isinstance(mask, Mapping) else mask
            frame = observer(given, None if mask is None else actions.legal(mask))
        except ValueError as error:
            raise UsageError(f"the policy cannot act: {error}") from None
        state = first_state(frame, self._frame_stack)
        if remember:
            state = self._last = state if self._last is None else push_frame(self._last, frame)
        return state

    def one_or_many(self, given: Any, mask: Any) -> tuple[np.ndarray, bool]:
        """A batch of states, and whether `given` was a single one."""
        if isinstance(given, np.ndarray | list) and np.ndim(given) == len(self._shape) + 1:
            states = np.asarray(given)
            if states.shape[1:] == self._shape and not self._spec.layout.is_record:
                return self._checked(states), False
        try:
            return self.one(given, mask)[None], True
        except UsageError:
            if not isinstance(given, np.ndarray | list) or np.ndim(given) == 0 or not len(given):
                raise
            masks = [None] * len(given) if mask is None else mask
            try:
                return np.array([self.one(*pair) for pair in zip(given, masks, strict=True)]), False
            except (UsageError, ValueError):
                pass
            raise

    def _as_state(self, given: Any) -> np.ndarray | None:
        spec = self._spec
        if spec.layout.is_record or not isinstance(given, np.ndarray | list):
            return None
        state = np.asarray(given)
        if (
            spec.observer
            and state.shape == spec.observer.space.shape
            and spec.layout.kind != "picture"
        ):
            return None
        if state.shape != self._shape and state.ndim > 1 and len(state) == self._frame_stack:
            frames = [np.atleast_3d(frame) if spec.is_image else frame for frame in state]
            state = np.concatenate(frames, axis=-1)
        return self._checked(state) if state.shape == self._shape else None

    def _checked(self, states: np.ndarray) -> np.ndarray:
        if states.dtype.kind != "f":
            return states
        if not np.isfinite(states).all():
            raise UsageError("the policy cannot act: the observation holds NaN or infinity")
        if self._spec.is_image and states.max(initial=0) <= 1 and (states % 1).any():
            # Scaled as Gymnasium's scale_obs does it; fed as bytes they would all turn black.
            return np.asarray(np.rint(states * 255))
        return states
