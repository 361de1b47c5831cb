"""TensorFlow sessions, and how they use the machine's cores."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from utils.system.tensorflow_loader import tf, v1

# Multiply-adds in one pass over a batch. The Nature network's 32 states take 300 million.
_WORTH_SPLITTING = 150_000_000


def make_session(threads: int, multiply_adds: int = _WORTH_SPLITTING) -> v1.Session:
    """On a new graph, whose forward pass over a batch takes `multiply_adds`.

    A small op is over before a second thread has woken to help with it. So a small network gives
    each op half of the threads, and uses the rest to run independent ops side by side.
    """
    per_op = threads if multiply_adds >= _WORTH_SPLITTING else max(1, threads // 2)
    config = v1.ConfigProto(
        allow_soft_placement=True,
        intra_op_parallelism_threads=per_op,
        # A negative count runs ops on the calling thread, which saves a hand-over on each call.
        inter_op_parallelism_threads=min(threads, 4) if threads > 1 else -1,
    )
    config.gpu_options.allow_growth = True
    return v1.Session(graph=tf.Graph(), config=config)


def run_padded(run: Callable[..., list[np.ndarray]], *batches: np.ndarray) -> list[np.ndarray]:
    """oneDNN takes a hundred times longer on a batch of one than on a batch of two."""
    if len(batches[0]) > 1:
        return run(*batches)
    return [x[:1] for x in run(*(np.concatenate([batch, batch]) for batch in batches))]
