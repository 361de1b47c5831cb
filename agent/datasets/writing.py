"""Adds episodes to a Minari dataset, so that a kill at any moment keeps the finished ones.

Minari's Arrow format has a folder for each episode. Minari writes that folder in a scratch place,
it is renamed into the dataset, and only then does the metadata count it.
"""

import contextlib
import copy
import dataclasses
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import gymnasium as gym
import lz4.block
import numpy as np
from gymnasium import spaces

from agent.datasets import its_env
from agent.datasets.folder import MAX_POOLED, METADATA, Dataset, locate
from agent.envs import ids, spaces_only
from agent.envs.atari import AtariEnv
from agent.envs.base import Env, EnvSettings, Step
from agent.envs.generic import GenericEnv
from settings import UsageError
from utils.system import files

_FORMAT = "arrow"
# An entry of ours in the metadata: digests of how the env was made, which may hold private values.
_TASK = "task_digests"


class Episode:
    """One episode as it is played, in the env's own terms."""

    def __init__(self, env: Env) -> None:
        """Call after the env's reset."""
        self._env, self._is_screen = env, isinstance(env, AtariEnv) and env.spec.is_image
        self.observations: Any = _Screens() if self._is_screen else []
        self.infos: dict[str, list[Any]] = {name: [] for name in env.observation()[1]}
        self.actions: list[Any] = []
        self.steps: list[tuple[float, bool, bool]] = []
        self._observe()

    def add(self, action: Any, step: Step) -> None:
        self.actions.append(self._env.spec.own_action(action))
        self.steps.append((step.reward, step.terminated, step.truncated))
        self._observe()

    def _observe(self) -> None:
        observation, info = self._env.observation()
        # An env may go on to change the very array that it has shown.
        self.observations.append(observation if self._is_screen else copy.deepcopy(observation))
        for name, values in self.infos.items():  # A step with no mask allows every action.
            values.append(info[name] if name in info else np.ones_like(values[0]))


class _Screens:
    """Compressed until they are written: a long Atari game's screens would take gigabytes."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def append(self, screen: np.ndarray) -> None:
        self._shape = screen.shape
        self._blocks.append(lz4.block.compress(screen.tobytes()))

    def __len__(self) -> int:
        return len(self._blocks)

    def __iter__(self) -> Iterator[np.ndarray]:
        for block in self._blocks:
            yield np.frombuffer(lz4.block.decompress(block), np.uint8).reshape(self._shape)


class DatasetWriter:
    """A context manager, which keeps other recorders out. Its first episode makes the dataset."""

    def __init__(self, name: str, player: str) -> None:
        self._name, self._player = name, player
        self._id, self.root = locate(name)
        self._data, self._scratch = self.root / "data", self.root / ".scratch"
        self._lock = filelock.FileLock(
            self.root.with_name(f".{self.root.name}.lock"), blocking=False
        )
        self._metadata: dict[str, Any] = {"total_episodes": 0, "total_steps": 0}
        self._earlier: Dataset | None = None

    def __enter__(self) -> "DatasetWriter":
        with contextlib.ExitStack() as on_failure:
            try:
                on_failure.enter_context(self._lock)
            except filelock.Timeout:
                raise UsageError(f"another process is recording {self.root}") from None
            if set(files.names_in(self.root)) - {self._scratch.name} or self.root.is_file():
                if not (self._data / METADATA).is_file():
                    raise UsageError(f"{self.root} is not a dataset, so it was left alone")
                self._earlier = Dataset.open(self._name)
                self._metadata = self._earlier.metadata
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.release()

    @property
    def episodes(self) -> int:
        return int(self._metadata["total_episodes"])

    @property
    def steps(self) -> int:
        return int(self._metadata["total_steps"])

    def prepare(self, env: Env, settings: EnvSettings) -> None:
        """Refuses an env whose episodes do not belong in the dataset."""
        assert env.spec.actions
        self._is_atari, self._env_spec = isinstance(env, AtariEnv), _env_spec(env, settings)
        own = env.spec.observer.space if env.spec.observer else _atari_space(env)
        self._spaces = spaces_only.numeric_part(own), env.spec.actions.space
        rules = {name: getattr(settings, name) for name in ("sticky", "game_mode", "difficulty")}
        self._task = {
            name: hashlib.sha256(str(value).encode(errors="replace")).hexdigest()[:12]
            for name, value in (rules if self._is_atari else env.spec.made_with).items()
        }
        if not (earlier := self._earlier):
            return
        if earlier.metadata.get("data_format") != _FORMAT:
            raise UsageError(
                f"a kill while adding to {self._name}, which is not in Minari's Arrow format, "
                "could damage it; record a new dataset"
            )
        recorded = earlier.storage.observation_space, earlier.storage.action_space
        task = dict(earlier.metadata.get(_TASK) or self._task)
        others = [name for name in task | self._task if task.get(name) != self._task.get(name)]
        fault = its_env.misfit(earlier, settings, env.spec)
        if not fault and recorded != self._spaces:
            fault = f"its observations are {recorded[0]}"
        if fault or others:
            fault = fault or f"it was recorded with another {others[0]}"
            raise UsageError(f"{settings.env} cannot be added to {self._name}: {fault}")

    def add(self, episode: Episode) -> None:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_storage import MinariStorage

        index, is_new = self.episodes, not (self._data / METADATA).exists()
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True)
        # JPEG loses a little, so it is only for Atari, where it saves 95% of 100 kB a step.
        jpeg = self._is_atari if is_new else self._metadata.get("jpeg_encoding", True)
        storage = MinariStorage.new(
            self._scratch, *self._spaces, self._env_spec, _FORMAT, jpeg_encoding=jpeg
        )
        observations, (rewards, terminations, truncations) = (
            episode.observations,
            map(list, zip(*episode.steps, strict=True)),
        )
        if not (jpeg and isinstance(observations, _Screens)):
            observations = _stacked(self._spaces[0], list(observations))
        buffer = EpisodeBuffer(
            id=index, observations=observations, actions=_stacked(self._spaces[1], episode.actions),
            rewards=rewards, terminations=terminations, truncations=truncations,
            infos=episode.infos,
        )  # fmt: skip
        storage.update_episodes([buffer])
        storage.update_episode_metadata([{"rewards_sum": sum(rewards)}], [index])
        written = self._scratch / str(index)
        size = sum(map(_synced_size, written.iterdir())) / 1e6

        if is_new:
            self._metadata = files.read_json(self._scratch / METADATA) | {
                "dataset_id": self._id, "minari_version": minari.__version__,
                "algorithm_name": self._player, MAX_POOLED: self._is_atari, "total_steps": 0,
                "dataset_size": 0, _TASK: self._task,
            }  # fmt: skip
        self._metadata = self._metadata | {
            "total_episodes": index + 1,
            "total_steps": self.steps + len(rewards),
            "dataset_size": round(self._metadata.get("dataset_size", 0) + size, 3),
        }
        if is_new:
            files.write_json(self._scratch / METADATA, self._metadata)
            self._scratch.rename(self._data)
            files.sync_folder(self.root)
        else:
            # An episode of this number is there only if a kill left it uncounted.
            shutil.rmtree(self._data / written.name, ignore_errors=True)
            written.rename(self._data / written.name)
            files.write_json(self._data / METADATA, self._metadata)


def _synced_size(path: Path) -> int:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    return path.stat().st_size


def _stacked(space: Any, values: list[Any]) -> Any:
    """One array for each part of the space, with time as its first axis."""
    if isinstance(space, spaces.Dict):
        return {key: _stacked(part, [x[key] for x in values]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_stacked(part, [x[i] for x in values]) for i, part in enumerate(space))
    return np.array([np.reshape(x, space.shape) for x in values], space.dtype)


def _atari_space(env: Env) -> spaces.Box:
    return spaces.Box(0, 255, np.shape(env.observation()[0]), np.uint8)


def _env_spec(env: Env, s: EnvSettings) -> Any:
    """From which Minari's `recover_environment` makes the same env; None if that cannot be."""
    if isinstance(env, GenericEnv):
        with contextlib.suppress(TypeError, ValueError, AttributeError):
            spec: Any = env.gym_env.spec
            kwargs = {name: x for name, x in spec.kwargs.items() if name != "render_mode"}
            spec = dataclasses.replace(spec, kwargs=kwargs, disable_env_checker=False)
            json.loads(spec.to_json())
            return spec
        return None
    game = ids.parse(s.env)
    kwargs = dict(
        game=game.rom, obs_type="ram" if game.ram else "rgb", frameskip=s.frame_skip or (2, 5),
        repeat_action_probability=s.sticky, full_action_space=s.full_action_space,
        mode=s.game_mode, difficulty=s.difficulty, max_num_frames_per_episode=s.max_frames,
    )  # fmt: skip
    return gym.envs.registration.EnvSpec(game.canonical, "ale_py.env:AtariEnv", kwargs=kwargs)
