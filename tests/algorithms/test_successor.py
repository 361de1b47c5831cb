import itertools
import types

import numpy as np
import pytest

from agent.algorithms import successor
from agent.networks.inputs import Inputs
from agent.networks.session import make_session
from agent.states import Layout, Part
from settings import Settings
from utils.system.tensorflow_loader import v1


def make_bonus(size):
    session, notes = make_session(1), {}
    updater = types.SimpleNamespace(expect=lambda *_: None, note=notes.update, run=session.run)
    with session.graph.as_default():
        inputs = Inputs.of(Settings(frame_stack=1), Layout(Part((size,))))
        bonus = successor.SuccessorBonus(0.5, 0, inputs, updater)
        session.run(v1.global_variables_initializer())
        (directions,) = session.run(v1.global_variables("successor/directions"))
    return bonus, notes, directions


def test_the_bonus_and_its_loss_follow_td_on_the_features():
    bonus, notes, directions = make_bonus(3)
    weights, seen, bonuses = np.zeros((successor.FEATURES,) * 2), [], []
    for states in np.random.default_rng(0).integers(2, size=(30, 8, 3)).astype("f"):
        seen += list(states)
        x = (states - np.mean(seen, axis=0)) / np.sqrt(np.var(seen, axis=0).sum())
        phases = np.linspace(0, 2 * np.pi, successor.FEATURES)
        codes = np.cos(successor.SHARPNESS * x @ directions + phases)
        codes /= np.linalg.norm(codes, axis=1, keepdims=True)
        phi = codes**2
        psi = phi + codes @ weights
        errors = phi[:4] + successor.DISCOUNT * psi[4:] - psi[:4]
        expected = 0.5 / np.maximum(abs(psi[:4]).sum(axis=1), 1)
        bonuses.insert(0, expected.mean())
        fading = np.exp(-4 * np.arange(len(bonuses)) / successor.RECENT_STEPS)
        centred = expected - np.average(bonuses, weights=fading)
        np.testing.assert_allclose(bonus(states[:4], states[4:]), centred, atol=1e-5)
        assert notes["successor_bonus"] == pytest.approx(expected.mean(), abs=1e-5)
        assert notes["successor_loss"] == pytest.approx((errors**2).sum() / 4, rel=1e-3)
        for own, error in zip(codes, errors, strict=False):
            weights += successor.LEARNING_RATE * np.outer(own, error) / abs(codes[:4] @ own).sum()


def test_the_bonus_ranks_states_by_how_seldom_they_were_seen():
    bonus, _, _ = make_bonus(4)
    walk = np.eye(4, dtype="f")[np.random.default_rng(0).choice(4, (30, 8), p=[0.8, 0.17, 0.03, 0])]
    for states, next_states in itertools.pairwise(walk):
        bonus(states, next_states)
    often, sometimes, seldom, never = bonus(np.eye(4, dtype="f"), np.eye(4, dtype="f"))
    assert often < sometimes < seldom < never
