"""Checks a dataset's episodes, and puts them in a frame store as if the run had played them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from agent.datasets.folder import Dataset, reading
from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.generic import mask_in
from agent.envs.native import row
from agent.envs.observations import leaves_of
from agent.envs.preprocessing import Preprocessor
from agent.memory.store import FrameStore
from agent.states import legal_actions


def load(
    dataset: Dataset,
    env: EnvSettings,
    spec: EnvSpec,
    store: FrameStore | None,
    keep_going: Callable[[], bool] = lambda: True,
) -> None:
    """`store` has room for `dataset.rows`. With none, the episodes are only checked."""
    episodes, steps = iter(dataset.storage.get_episodes(range(dataset.episodes))), 0
    for index in range(dataset.episodes):
        with reading(f"episode {index} of {dataset.name}"):
            episode = next(episodes)
            steps += (length := _checked_length(episode))
            if steps > dataset.steps or (index == dataset.episodes - 1 and steps < dataset.steps):
                raise ValueError(
                    f"it ends at step {steps:,} of a dataset that should have {dataset.steps:,}"
                )
            frames, actions = _frames(episode, length, env, spec), _actions(episode, length, spec)
            legal = legal_actions(frames[:-1]) if spec.action_layout.is_numbered else None
            if legal is not None and not legal[np.arange(length), actions].all():
                raise ValueError("it takes an action that its mask forbids")
            rewards, terminals = _rewards(episode, env), _terminals(episode, env)
            if store:
                store.add_recorded(actions, rewards, terminals, frames)
        if not keep_going():
            raise KeyboardInterrupt


def bytes_to_read(dataset: Dataset, spec: EnvSpec) -> int:
    """Minari decodes a whole episode at once, and the frames made from it are then joined."""
    if not spec.is_image:
        return 0
    leaves = leaves_of(dataset.storage.observation_space)
    boxes: list[Any] = [x for _, x in leaves if isinstance(x, spaces.Box)]
    recorded = sum(math.prod(x.shape) * x.dtype.itemsize for x in boxes)
    return (dataset.longest_episode() + 1) * (recorded + 2 * spec.layout.frame_bytes)


def _checked_length(episode: dict[str, Any]) -> int:
    length = len(episode["rewards"])
    for name in ("observations", "actions", "terminations"):
        wanted = length + (name == "observations")
        if wrong := _lengths(episode[name]) - {wanted}:
            raise ValueError(f"it is cut short, with {length} rewards and {min(wrong)} {name}")
    if not length:
        raise ValueError("it has no steps")
    return length


def _lengths(values: Any) -> set[int]:
    if isinstance(values, Mapping | tuple):
        parts = values.values() if isinstance(values, Mapping) else values
        return {length for part in parts for length in _lengths(part)}
    return {len(values)}


def _frames(episode: dict[str, Any], length: int, env: EnvSettings, spec: EnvSpec) -> np.ndarray:
    observations = episode["observations"]
    if not spec.observer:
        return _atari_frames(observations, env, spec)
    assert spec.actions
    masks = mask_in(episode.get("infos"), observations) if spec.layout.mask else None
    frames = np.empty((length + 1, *spec.layout.shape), spec.layout.dtype)
    for step in range(length + 1):
        try:
            legal = None if masks is None else spec.actions.legal(row(masks, step))
            legal = legal if legal is not None and legal.any() else None  # As at an episode's end.
            frames[step] = spec.observer(row(observations, step), legal)
        except ValueError as error:
            raise ValueError(f"at step {step:,}, {error}") from None
    return frames


def _atari_frames(observations: np.ndarray, env: EnvSettings, spec: EnvSpec) -> np.ndarray:
    if not spec.is_image:
        return observations.astype(np.float32) / 255
    # The emulator's grey is the luma of its colours, which is what this takes from an RGB screen.
    preprocess = Preprocessor(env, observations.shape[1:])
    if preprocess.frame_shape != spec.layout.shape:
        raise ValueError(f"its frames are {preprocess.frame_shape}, not {spec.layout.shape}")
    return np.array([preprocess(screen) for screen in observations])


def _actions(episode: dict[str, Any], length: int, spec: EnvSpec) -> np.ndarray:
    assert spec.actions
    actions = np.empty((length, *spec.action_layout.shape), spec.action_layout.dtype)
    for step in range(length):
        try:
            actions[step] = spec.actions.ours(row(episode["actions"], step))
        except ValueError as error:
            raise ValueError(f"at step {step:,}, {error}") from None
    return actions


def _rewards(episode: dict[str, Any], env: EnvSettings) -> np.ndarray:
    rewards = np.asarray(episode["rewards"], np.float32).reshape(len(episode["rewards"]))
    if not (is_finite := np.isfinite(rewards)).all():
        step = int(is_finite.argmin())
        raise ValueError(f"at step {step:,}, the reward is {rewards[step]}")
    return rewards.clip(-env.reward_clip, env.reward_clip) if env.reward_clip else rewards


def _terminals(episode: dict[str, Any], env: EnvSettings) -> np.ndarray:
    """An episode that does not end in one was cut off, and bootstraps from its last observation."""
    terminals = np.asarray(episode["terminations"], bool).ravel()
    lives = (episode.get("infos") or {}).get("lives")
    if env.life_terminal and lives is not None and ids.rom_of(env.env):
        return np.asarray(terminals | (np.diff(np.ravel(lives).astype(int)) < 0))
    return terminals
