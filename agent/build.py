"""From settings to objects. Everything here adds to the default graph and session."""

import functools

import tensorflow as tf
from tensorflow.compat import v1

from agent import seeds
from agent.batches import ReplayBatches, RolloutBatches
from agent.envs.base import EnvSpec
from agent.envs.batch import EnvBatch, Group
from agent.footprint import network_size, store_capacity
from agent.graph.acting import ActingGraph
from agent.graph.training import TrainingGraph
from agent.learner import Learner
from agent.loop import Loop
from agent.memory.replay import PrioritizedReplay, UniformReplay
from agent.memory.rollout import Rollout
from agent.memory.store import FrameStore
from agent.policy import Explorer
from agent.updater import Updater
from settings import Settings

# In multiply-adds for one pass over a batch. The Nature network's 32 states take 300 million.
_WORTH_SPLITTING = 150_000_000


def make_training_session(settings: Settings, spec: EnvSpec) -> v1.Session:
    """A small network's ops end before a second thread has woken, so they are better run side by
    side, as the three forward passes can be, than each split up."""
    threads = settings.threads or 1
    work = settings.batch_size * network_size(settings, spec).multiply_adds
    return make_session(threads, threads if work >= _WORTH_SPLITTING else max(1, threads // 2))


def make_session(threads: int, threads_per_op: int | None = None) -> v1.Session:
    """On a new graph."""
    config = v1.ConfigProto(
        allow_soft_placement=True,
        intra_op_parallelism_threads=threads_per_op or threads,
        # A negative count runs ops on the calling thread, which saves a hand-over on each call.
        inter_op_parallelism_threads=min(threads, 4) if threads > 1 else -1,
    )
    config.gpu_options.allow_growth = True
    return v1.Session(graph=tf.Graph(), config=config)


def make_training_graph(settings: Settings, spec: EnvSpec) -> TrainingGraph:
    return TrainingGraph(settings, spec.state_shape(settings.frame_stack), spec.num_actions)


def make_acting_graph(settings: Settings, spec: EnvSpec) -> ActingGraph:
    return ActingGraph.alone(settings, spec.state_shape(settings.frame_stack), spec.num_actions)


def make_envs(settings: Settings, group: Group) -> EnvBatch:
    game_seeds = functools.partial(seeds.stream, settings.seed, seeds.Stream.GAMES)
    return EnvBatch(settings, game_seeds, group)


def make_loop(
    settings: Settings, envs: EnvBatch, session: v1.Session, graph: TrainingGraph
) -> Loop:
    spec = envs.spec
    store = FrameStore(
        store_capacity(settings),
        settings.num_envs,
        settings.frame_stack,
        spec.frame_shape,
        spec.frame_dtype,
        settings.compress_replay,
    )
    explorer = Explorer(session, graph, settings, spec.num_actions)
    rng = seeds.generator(settings.seed, seeds.Stream.LEARNING)
    batches: ReplayBatches | RolloutBatches
    if settings.uses_replay:
        replay = PrioritizedReplay if settings.per else UniformReplay
        batches = ReplayBatches(replay(store, settings, rng), settings)
    else:
        batches = RolloutBatches(Rollout(store, settings, rng), explorer, settings)
    learner = Learner(store, batches, Updater(session, graph, settings), rng, settings)
    return Loop(envs, explorer, learner, overlap=envs.workers > 0)
