"""Gymnasium's own vector envs, in each of their ways to reset."""

import contextlib
import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import qarcade
from agent.envs.base import EnvSettings
from agent.envs.making import register_factory
from agent.envs.native_group import NativeGroup
from agent.envs.vector import VectorEnv
from tests.envs.test_lifecycle import SMALL, real
from tests.helpers import read_csv, read_json
from tests.real_envs import NoPartialReset, counters

LENGTHS = 2, 3, 5
KINDS = {mode.name: functools.partial(counters, mode) for mode in AutoresetMode}
KINDS["no partial reset"] = NoPartialReset
KINDS["wrapped"] = lambda: gym.wrappers.vector.ClipReward(counters("NextStep"), max_reward=9)
each_kind = pytest.mark.parametrize("kind", KINDS)


def opened(factory, **settings):
    settings = EnvSettings(
        env=register_factory(factory), num_envs=3, frame_stack=1, reward_clip=0, **settings
    )
    group = NativeGroup(settings)
    return contextlib.closing(group), VectorEnv(settings, np.random.SeedSequence, group)


@each_kind
def test_no_transition_spans_two_episodes(kind):
    closing, envs = opened(KINDS[kind])
    games, idle_steps = [], 0
    with closing:
        for _ in range(30):
            before, outcome = envs.states.tolist(), envs.step(np.zeros(3, int))
            games += outcome.finished
            for i, (episode, at) in enumerate(before):
                seen = *outcome.frames[i], outcome.rewards[i], outcome.terminals[i]
                if at == LENGTHS[i]:  # The step that the env spends on its reset.
                    assert seen == (episode, at, 0, False) and i in outcome.restarted
                    idle_steps += 1
                else:
                    is_last = at + 1 == LENGTHS[i]
                    assert seen == (episode, at + 1, at + 1, is_last and episode % 2 == 0)
                    assert (i in outcome.restarted) == is_last
    assert bool(idle_steps) == (kind in ("no partial reset", "wrapped"))
    assert {(game.length, game.score, game.info["is_success"]) for game in games} == {
        (2, 3, 2), (3, 6, 3), (5, 15, 5)
    }  # fmt: skip
    assert [game.truncated for game in games if game.env_index == 2][:3] == [True, False, True]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_our_limit_cuts_one_env_and_not_the_others(mode):
    closing, envs = opened(KINDS[mode.name], max_frames=4)
    with closing:
        games = [game for _ in range(12) for game in envs.step(np.zeros(3, int)).finished]
    assert {(game.env_index, game.length) for game in games} == {(0, 2), (1, 3), (2, 4)}


@pytest.mark.slow
@each_kind
@pytest.mark.parametrize("as_object", [False, True])
def test_it_trains_resumes_and_is_scored(tmp_path, capfd, kind, as_object):
    env = KINDS[kind]() if as_object else KINDS[kind]
    flags = dict(
        env=env,
        data_dir=tmp_path,
        layers="8",
        optimizer="adam",
        eval_freq=30,
        eval_episodes=2,
        onednn=False,
    )
    qarcade.train(steps=60, **flags)
    curves = qarcade.curves(qarcade.train(steps=120, **flags))
    assert "a vector env's episodes are not saved" in capfd.readouterr().err
    assert set(curves["games"]["score"]) == {3, 6, 15}
    assert curves["evaluations"]["mean"] == [3] * 4


def test_the_score_is_taken_before_the_vector_envs_wrappers():
    closing, envs = opened(lambda: gym.wrappers.vector.ClipReward(KINDS["SAME_STEP"](), 0, 1))
    with closing:
        _, second = (envs.step(np.zeros(3, int)) for _ in range(2))
    assert second.rewards.tolist() == [1, 1, 1] and second.finished[0].score == 3


def test_an_id_with_only_a_vector_env_is_made_at_the_runs_size(cli):
    run = cli.train(real("Batched"), SMALL, "--num_envs=5 --steps=70")
    assert [row["length"] for row in read_csv(run / "log.csv")] == ["7"] * 10
    assert "steps its own envs" in cli.refused(real("Batched"), "--env_workers=2")


def test_a_vector_env_is_known_by_its_members(tmp_path):
    def train(env):
        return qarcade.train(env=env, run_dir=tmp_path, steps=2, optimizer="adam", onednn=False)

    train(vector := SyncVectorEnv([lambda: gym.make("LongCoin-v0")] * 2))
    assert read_json(tmp_path / "settings.json")["max_frames"] == 200_000
    with pytest.raises(qarcade.UsageError, match="trained on another"):
        train(SyncVectorEnv([lambda: gym.make("Coin-v0")] * 2))
    with pytest.raises(qarcade.UsageError, match="the same object each time"):
        qarcade.train(env=lambda: vector, data_dir=tmp_path / "other")
