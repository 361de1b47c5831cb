"""A score is the env's own reward, whatever wraps it."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import WrapperSpec

import qarcade
from agent.envs import making
from agent.envs.base import EnvSettings
from tests.envs.test_edits import opened, play
from tests.helpers import QUIET, read_json
from tests.odd_envs import Doubled
from tests.toy_envs import Counter

COUNTER = "tests.toy_envs:Counter-v0"  # Four steps, which pay 1 each.


class Skip(gym.Wrapper):
    """Takes two steps, and passes on only the second one's reward."""

    def step(self, action):
        assert self.env.step(action)[1] == 1
        return self.env.step(action)


class Quit(gym.Wrapper):
    def step(self, action):
        return self.env.step(action)[0], -7.0, True, False, {}


class HeadStart(gym.Wrapper):
    def reset(self, **kwargs):
        self.env.reset(**kwargs)
        return self.env.step(0)[0], {}


class LookAhead(gym.Wrapper):
    def step(self, action):
        copy.deepcopy(self.env).step(action)
        return self.env.step(action)


class Total(gym.RewardWrapper):
    def reward(self, reward):
        return self.env.reward.sum()  # An attribute of the env that it wraps.


def first_game(**settings):
    steps = play(opened(EnvSettings(reward_clip=0.0, **settings)), 4)
    game = next(finished[0] for _, _, finished in steps if finished)
    return game.score, game.shaped_return, steps[0][1][0]


@pytest.mark.parametrize(
    ("wrappers", "expected"),
    [
        ("", (4, None, 1)),
        ("tests.odd_envs:Doubled", (4, 8, 2)),
        (f"{__name__}:Skip", (4, 2, 1)),
        (f"{__name__}:Quit", (1, -7, -7)),
        (f"{__name__}:HeadStart", (4, 3, 1)),
        (f"{__name__}:LookAhead", (4, 4, 1)),
    ],
)
def test_the_score_the_shaped_return_and_what_learning_sees(wrappers, expected):
    assert first_game(env=COUNTER, wrappers=wrappers) == expected


def test_a_factorys_and_a_registrations_wrappers_are_the_users_too(monkeypatch):
    factory = making.register_factory(lambda: Doubled(gym.make(COUNTER)))
    assert first_game(env=factory) == (4, 8, 2)
    wrapper = WrapperSpec("Doubled", "tests.odd_envs:Doubled", {"factor": 3})
    monkeypatch.setattr(gym.registry["Counter-v0"], "additional_wrappers", (wrapper,))
    assert first_game(env=COUNTER) == (4, 12, 3)


def test_a_vector_reward_is_scored_as_its_wrapper_adds_it_up():
    factory = making.register_factory(lambda: Total(Counter(np.array([1.0, 2.0]))))
    assert first_game(env=factory, max_frames=2) == (6, 6, 3)


def test_a_resume_keeps_both_returns_of_a_game_in_progress():
    settings = EnvSettings(env=COUNTER, wrappers=f"{__name__}:HeadStart tests.odd_envs:Doubled")
    for steps in (3, 4):
        play(original := opened(settings), steps)
        envs = opened(settings)
        assert envs.set_state(original.get_state()) is None
        assert play(envs, 5) == play(original, 5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wrapper", "mean", "shaped", "early"),
    [('tests.odd_envs:Doubled{"factor": 3}', 4, 12, 0), (f"{__name__}:Quit", 1, -7, 2)],
)
def test_an_evaluation_names_its_wrappers_and_arguments(cli, wrapper, mean, shaped, early):
    made = [f"--wrappers={wrapper}", '--env_kwargs={"reward": 1}']
    run = cli.train(f"--env={COUNTER} --steps=8 --num_envs=2", QUIET, made)
    qarcade.evaluate(run, episodes=2, wrappers=wrapper)
    found = read_json(run / "evaluation.json")
    assert (found["scores"], found["shaped_returns"]) == ([mean] * 2, [shaped] * 2)
    assert (found["shaped_return"], found["ended_by_wrappers"]) == (shaped, early)
    assert found["protocol"]["wrappers"] == wrapper and found["wrappers"] == [wrapper]
    assert found["protocol"]["env_kwargs"] == '{"reward": 1}'
