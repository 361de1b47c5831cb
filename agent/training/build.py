"""From settings to the objects of a run. Each is handed only the values that it uses."""

from __future__ import annotations

import functools
from concurrent.futures import ThreadPoolExecutor

from agent import seeds
from agent.algorithms import algorithm_of, batch_size_of, needs_of
from agent.algorithms.base import Parts
from agent.algorithms.successor import SuccessorBonus
from agent.algorithms.updater import Updater
from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.group import EnvGroup
from agent.envs.vector import Group, VectorEnv
from agent.envs.workers import WorkerGroup
from agent.memory.store import FrameStore
from agent.networks.model import Model
from agent.networks.session import make_session
from agent.training.exploration import EpsilonGreedy
from agent.training.footprint import network_size
from agent.training.learner import Learner
from agent.training.loop import Loop
from agent.training.schedules import Schedules
from agent.training.statistics import PlayStatistics
from settings import Settings, pick
from utils.system.stopwatch import Stopwatch
from utils.system.tensorflow_loader import v1


def worker_count(s: Settings) -> int:
    """ALE holds the interpreter's lock, so only in another process can it run beside learning."""
    if s.env_workers is not None:
        return s.env_workers
    if not ids.rom_of(s.env) or (threads := s.threads or 1) == 1:
        return 0
    return threads if needs_of(s).learns_in_bursts else threads // 2


def acts_beside_learning(s: Settings) -> bool:
    """Outside Atari, an env may step too quickly to be worth a snapshot and half of the threads."""
    needs = needs_of(s)
    return needs.acts_beside_learning or (needs.can_act_from_snapshot and bool(ids.rom_of(s.env)))


def open_group(s: Settings) -> Group:
    """With workers it returns at once, and they load their games meanwhile."""
    env, workers = pick(EnvSettings, s), worker_count(s)
    return WorkerGroup(env, s.num_envs, workers) if workers else EnvGroup(env, s.num_envs)


def make_envs(s: Settings, group: Group) -> VectorEnv:
    game_seeds = functools.partial(seeds.stream, s.seed, seeds.Stream.GAMES)
    return VectorEnv(pick(EnvSettings, s), game_seeds, group)


def make_training_session(s: Settings, spec: EnvSpec) -> v1.Session:
    threads = s.threads or 1
    if acts_beside_learning(s):  # The actor and its emulators take the other half.
        threads -= threads // 2
    return make_session(threads, batch_size_of(s) * network_size(s, spec).multiply_adds)


def make_loop(s: Settings, envs: VectorEnv, session: v1.Session) -> tuple[Loop, Model]:
    """Adds the model and the algorithm's ops to the default graph."""
    spec, stopwatch = envs.spec, Stopwatch()
    model = Model(s, spec.layout, spec.num_actions)
    rng = seeds.generator(s.seed, seeds.Stream.LEARNING)
    updater = Updater(session, model, rng, stopwatch, s.ema_decay, s.trace_freq)
    store = FrameStore(
        needs_of(s).store_capacity,
        s.num_envs,
        s.frame_stack,
        spec.layout.shape,
        spec.layout.dtype,
        s.compress_replay,
        s.prize_weight,
    )
    explorer = EpsilonGreedy(
        s.num_envs,
        spec.num_actions,
        seeds.generator(s.seed, seeds.Stream.EXPLORATION),
        longest_hold=s.explore_hold,
        hold_until=s.learning_starts,
    )
    schedules, beside = pick(Schedules, s), acts_beside_learning(s)
    overlaps = worker_count(s) or (beside and (s.threads or 1) > 1)
    thread = ThreadPoolExecutor(1) if overlaps else None
    parts = Parts(session, model, updater, store, explorer, rng, bool(thread), beside)
    algorithm = algorithm_of(s)(s, parts)
    statistics = PlayStatistics(spec.layout, s.frame_stack, model.inputs.variables, s.reward_unit)
    bonus = None
    if s.successor_bonus:
        bonus = SuccessorBonus(s.successor_bonus, s.seed, model.inputs, updater)
    learner = Learner(algorithm, parts, statistics, s.learning_starts, bonus)
    loop = Loop(envs, algorithm, explorer, learner, updater, schedules, stopwatch, thread, beside)
    return loop, model
