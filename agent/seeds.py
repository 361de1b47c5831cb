"""Separate random streams from one seed. No two seeds or purposes share a stream."""

import enum

import numpy as np


class Stream(enum.IntEnum):
    GAMES = 0
    EXPLORATION = 1
    LEARNING = 2
    EVALUATION = 3
    MAKING_ENVS = 4


def stream(seed: int, purpose: Stream, index: int = 0) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(purpose.value, index))


def generator(seed: int, purpose: Stream) -> np.random.Generator:
    return np.random.default_rng(stream(seed, purpose))


def noise_seed(rng: np.random.Generator) -> np.int64:
    """For the graph's stateless random ops."""
    return np.int64(rng.integers(2**63))
