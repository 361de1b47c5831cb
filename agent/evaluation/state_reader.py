"""Turns what a user's program hands a policy into states."""

import contextlib
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from agent.envs.base import EnvSpec, first_state, push_frame
from agent.envs.generic import mask_in
from agent.states import FRAMES, MASK
from settings import UsageError
from utils.cli import console


class StateReader:
    """It takes the env's own observations, preprocessed states, and Gymnasium's frame stacks."""

    def __init__(self, spec: EnvSpec, frame_stack: int) -> None:
        self._spec, self._frame_stack = spec, frame_stack
        self._shape = spec.state_shape(frame_stack)
        self._last: np.ndarray | None = None
        self._warned = False

    def forget(self) -> None:
        self._last = None

    def one(self, given: Any, mask: Any, remember: bool = False) -> np.ndarray:
        """With `remember`, a single observation joins the stack of those before it."""
        observer, layout, legal = self._spec.observer, self._spec.layout, self._legal(given, mask)
        a_tuple = observer and observer.space.shape is None and isinstance(given, tuple)
        if not (a_tuple or self._is_own(given)) and (state := self._as_state(given)) is not None:
            frames = np.split(state, self._frame_stack, axis=-1)
            return np.concatenate([layout.join({FRAMES: x, MASK: legal}) for x in frames], axis=-1)
        if not observer:
            raise UsageError(
                f"this agent takes states of shape {self._shape}, not {_as_array(given).shape}; "
                "policy.make_env() gives those"
            )
        try:
            frame = observer(given, legal)
        except ValueError as error:
            raise UsageError(f"the policy cannot act: {error}") from None
        state = first_state(frame, self._frame_stack)
        if remember:
            state = self._last = state if self._last is None else push_frame(self._last, frame)
        return state

    def one_or_many(self, given: Any, mask: Any) -> tuple[np.ndarray, bool]:
        """A batch of states, and whether `given` was a single one."""
        if not self._is_batch(given):
            return self.one(given, mask)[None], True
        masks = [None] * len(given) if mask is None else mask
        return np.array([self.one(*pair) for pair in zip(given, masks, strict=True)]), False

    def _is_batch(self, given: Any) -> bool:
        if isinstance(given, Mapping) or not isinstance(given, Sized):
            return False
        array, observer = _as_array(given), self._spec.observer
        if observer and observer.space.shape is None:  # A Dict or a Tuple.
            return isinstance(given, list) or (
                not isinstance(given, tuple) and array.shape[1:] == self._shape
            )
        if array.shape[1:] == self._shape:
            return True
        if observer and array.ndim and array.shape[1:] == observer.space.shape:
            # The env's own observations, unless they are a one-hot state or a stack of frames.
            return self._as_state(given) is None or (array.ndim == 1 and array.dtype.kind in "iu")
        return False

    def _is_own(self, given: Any) -> bool:
        """Where a state and an observation have one shape, a picture's type tells them apart."""
        observer, array = self._spec.observer, _as_array(given)
        if not observer or array.shape != observer.space.shape:
            return False
        return (
            not self._spec.is_image
            or array.dtype.kind == np.dtype(observer.space.dtype).kind != "u"
        )

    def _legal(self, given: Any, mask: Any) -> Any:
        part, actions = self._spec.layout.mask, self._spec.actions
        if not part or not actions:
            return None
        mask = mask_in(mask, given) if mask is None or isinstance(mask, Mapping) else mask
        if mask is None:
            if not self._warned:
                console.warn("this agent learned with action masks; pass it the env's info or mask")
            self._warned = True
            return np.ones(part.shape, bool)
        try:
            return actions.legal(mask)
        except ValueError as error:
            raise UsageError(f"the policy cannot act: {error}") from None

    def _as_state(self, given: Any) -> np.ndarray | None:
        if self._spec.layout.vector:
            return None
        state = _as_array(given)
        if state.shape != self._shape and state.ndim > 1 and len(state) == self._frame_stack:
            frames = [np.atleast_3d(frame) if self._spec.is_image else frame for frame in state]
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


def _as_array(given: Any) -> np.ndarray:
    """Empty for what is not an array of numbers, such as a Dict's or a Tuple's observation."""
    with contextlib.suppress(ValueError, TypeError):
        if (array := np.asarray(given)).dtype.kind in "biuf":
            return array
    return np.zeros((0, 0))
