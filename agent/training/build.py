"""From settings to the objects of a run. Each is handed only the values that it uses."""

from __future__ import annotations

import contextlib
import functools

from agent import seeds
from agent.algorithms import algorithm_of
from agent.algorithms.base import Context
from agent.algorithms.successor import SuccessorBonus
from agent.envs import copies, ids, making
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.factory import env_spec
from agent.envs.group import EnvGroup, Group
from agent.envs.native_group import NativeGroup
from agent.envs.remote import EnvCluster, RayGroup
from agent.envs.timing import StepTime
from agent.envs.vector import VectorEnv
from agent.envs.workers import WorkerGroup
from agent.memory.store import FrameStore
from agent.networks.session import make_session
from agent.seeds import Stream
from agent.training.footprint import network_size
from agent.training.learner import Learner
from agent.training.loop import Loop
from agent.training.sharing import OneThread, TwoThreads
from agent.training.statistics import PlayStatistics
from settings import Settings, UsageError, pick
from utils.system import machine
from utils.system.stopwatch import Stopwatch
from utils.system.tensorflow_loader import v1


def worker_count(s: Settings) -> int:
    """As far as the settings tell. Outside Atari, `open_group` times the env to fill in auto.

    ALE holds the interpreter's lock, so only in another process can it run beside learning."""
    if s.env_workers is not None:
        return s.env_workers
    if not ids.rom_of(s.env) or (threads := s.threads or 1) == 1:
        return 0
    # Between the bursts of learning from a rollout, every core is free to run the games.
    return threads // 2 if algorithm_of(s).replays else threads


def acts_beside_learning(s: Settings) -> bool:
    """Outside Atari, an env may step too quickly to be worth a snapshot and half of the threads."""
    return algorithm_of(s).acts_from_a_copy(s) and (s.actor_lag or bool(ids.rom_of(s.env)))


def open_group(
    s: Settings, spec: EnvSpec | None = None, cluster: EnvCluster | None = None
) -> Group:
    """With workers it returns at once, and they load their games meanwhile."""
    env, count = pick(EnvSettings, s), s.num_envs
    if (spec or env_spec(env)).is_vector_env:
        if s.env_workers or cluster:
            raise UsageError(
                f"{s.env} steps its own envs, so it takes neither --env_workers nor --ray_address"
            )
        return NativeGroup(env)
    if copies.is_given(s.env) and count > 1:
        raise UsageError(f"this run has {count} envs, so pass a function that makes one")
    if cluster:
        workers = s.env_workers or _timed_workers(env, cluster.cpus()) or cluster.cpus()
        return RayGroup(env, count, workers, cluster)
    if workers := worker_count(s):
        return WorkerGroup(env, count, workers)
    if s.env_workers is None and (workers := _timed_workers(env, machine.cpu_count())):
        with contextlib.suppress(making.CannotShare):  # It may work only in this process.
            group = WorkerGroup(env, count, workers)
            group.wait_until_open()
            return group
    return EnvGroup(env, count)


def _timed_workers(env: EnvSettings, cores: int) -> int:
    if env.num_envs == 1 or ids.rom_of(env.env):
        return 0
    return StepTime.of(env).workers(env.num_envs, cores, machine.available_memory() // 2)


def make_envs(s: Settings, group: Group) -> VectorEnv:
    game_seeds = functools.partial(seeds.stream, s.seed, Stream.GAMES)
    return VectorEnv(pick(EnvSettings, s), game_seeds, group)


def make_training_session(s: Settings, spec: EnvSpec) -> v1.Session:
    threads = s.threads or 1
    if acts_beside_learning(s):  # The actor and its emulators take the other half.
        threads -= threads // 2
    batch_size = algorithm_of(s).batch_size(s)
    return make_session(threads, batch_size * network_size(s, spec).multiply_adds)


def make_loop(
    s: Settings, spec: EnvSpec, envs: VectorEnv | None, session: v1.Session, dataset_rows: int = 0
) -> Loop:
    """Adds the algorithm's networks and ops to the default graph."""
    kind, layout, stopwatch = algorithm_of(s), spec.layout, Stopwatch()
    store = FrameStore(
        kind.store_capacity(s), s.num_envs, s.frame_stack, layout.shape, layout.dtype,
        s.compress_replay, s.reward_power, spec.action_layout, dataset_rows,
    )  # fmt: skip
    beside = acts_beside_learning(s)
    overlaps = (envs and envs.are_elsewhere) or (beside and (s.threads or 1) > 1)
    threads = TwoThreads(session) if overlaps else OneThread()
    rngs = seeds.generator(s.seed, Stream.LEARNING), seeds.generator(s.seed, Stream.EXPLORATION)
    algorithm = kind(
        s, Context(session, layout, spec.action_layout, store, *rngs, stopwatch, threads)
    )
    inputs, bonus = algorithm.model.inputs, None
    if s.successor_bonus:
        bonus = SuccessorBonus(s.successor_bonus, s.seed, inputs, algorithm.updater)
    statistics = PlayStatistics(layout, s.frame_stack, inputs.variables, s.reward_unit)
    learner = Learner(algorithm, statistics, s.learning_starts, bonus)
    return Loop(envs, algorithm, learner, stopwatch, threads, beside)
