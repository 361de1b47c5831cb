import ale_py
import gymnasium as gym
import numpy as np
import pygame
import pytest

from agent.envs.base import CannotRestore, EnvSettings
from agent.envs.factory import env_spec, make_env
from agent.training import build
from settings import Settings
from utils.checkpoints import packing

gym.register_envs(ale_py)


def started(seed=0, **settings):
    env = make_env(EnvSettings(**settings))
    env.seed(np.random.SeedSequence(seed))
    return env, env.reset()


def batch(settings):
    return build.make_envs(settings, build.open_group(settings))


@pytest.mark.parametrize("name", ["PongNoFrameskip-v4", "PongDeterministic-v4", "Pong", "Pong-v4"])
def test_frames_are_skipped_once(name):
    env, _ = started(env=name)
    numbers = [env.ale.getEpisodeFrameNumber()]
    for _ in range(100):
        env.step(0)
        numbers.append(env.ale.getEpisodeFrameNumber())
    assert set(np.diff(numbers)) == ({2, 3, 4} if name == "Pong-v4" else {4})


@pytest.mark.parametrize("game", ["Breakout", "Pong", "SpaceInvaders"])
def test_a_whole_game_equals_gymnasiums_wrappers(game):
    name = f"{game}NoFrameskip-v4"
    theirs = gym.wrappers.AtariPreprocessing(gym.make(name), noop_max=0)
    theirs = gym.wrappers.FrameStackObservation(theirs, 4)
    ours = batch(Settings(env=name, noop_max=0, reward_clip=0.0))
    stack, _ = theirs.reset(seed=0)
    rng, over, total = np.random.default_rng(0), False, 0
    while not over:
        np.testing.assert_array_equal(ours.states[0], np.moveaxis(stack, 0, -1))
        action = rng.integers(theirs.action_space.n, size=1)
        stack, reward, over, _, _ = theirs.step(action[0])
        outcome = ours.step(action)
        assert (outcome.rewards[0], outcome.terminals[0]) == (reward, over)
        total += reward
    assert [game.score for game in outcome.finished] == [total]


def test_the_last_frame_of_a_game_is_its_real_last_screen():
    # The cap falls on a step's first frame, where Gymnasium's wrapper would return old screens.
    env, _ = started(env="PongNoFrameskip-v4", noop_max=0, max_frames=401, frame_size=0)
    steps = [env.step(2) for _ in range(101)]
    assert [step.truncated for step in steps] == [False] * 100 + [True]
    assert not steps[-1].terminated
    np.testing.assert_array_equal(steps[-1].frame[..., 0], env.ale.getScreenGrayscale())
    assert (steps[-1].frame != steps[-2].frame).any()


def test_a_quarter_of_frames_repeat_the_last_action():
    env, _ = started(env="ALE/Boxing-v5", frame_skip=1, noop_max=0)
    held, stuck = 0, 0
    for _ in range(3000):
        env.step(1 - held)
        now = int(env.get_state()["joystick"][-1])
        stuck, held = stuck + (now == held), now
    assert stuck / 3000 == pytest.approx(0.25, abs=0.025)
    assert env.ale.getFloat("repeat_action_probability") == 0


@pytest.mark.parametrize(("life_terminal", "terminals"), [(True, 5), (False, 1)])
def test_a_lost_life_is_a_terminal_and_the_game_goes_on(life_terminal, terminals):
    envs = batch(Settings(env="Breakout", life_terminal=life_terminal))
    outcomes = [envs.step(np.array([1]))]
    while not outcomes[-1].finished:
        outcomes.append(envs.step(np.array([1])))
    assert sum(outcome.terminals[0] for outcome in outcomes) == terminals
    assert outcomes[-1].finished[0].length == len(outcomes)


def test_rewards_are_clipped_for_learning_only_and_a_cut_off_game_keeps_its_last_frame():
    envs = batch(Settings(env="tests.toy_envs:Jackpot-v0", frame_stack=2))
    outcome = envs.step(np.array([0]))
    assert (outcome.rewards[0], outcome.finished[0].score) == (1, 70001)
    assert outcome.finished[0].truncated and not outcome.terminals[0]
    assert outcome.frames.tolist() == [[1]] and envs.states.tolist() == [[0, 0]]


def test_a_remembered_spec_is_not_used_for_other_settings():
    assert env_spec(EnvSettings(env="Pong")).layout.shape == (84, 84, 1)
    other = env_spec(EnvSettings(env="Pong", frame_size=20, full_action_space=True, grey="none"))
    assert (other.layout.shape, other.num_actions) == ((20, 20, 3), 18)


def test_seeds_0_and_1_share_no_env_stream():
    batches = [Settings(env="CartPole-v1", num_envs=8, seed=seed) for seed in (0, 1)]
    states = np.concatenate([batch(settings).states for settings in batches])
    assert len(np.unique(states, axis=0)) == 16


def test_images_of_other_envs_keep_their_colour_in_any_layout():
    env, frame = started(env="tests.toy_envs:FloatImage-v0", observation="picture", frame_size=6)
    assert frame.shape == env.spec.layout.shape == (6, 6, 3)
    assert frame.dtype == np.uint8 and frame[0, 0].tolist() == [255, 0, 0]
    grey = started(env="tests.toy_envs:FloatImage-v0", observation="picture", grey="luma")[1]
    assert grey[0, 0].tolist() == [76]


# ALE's own mid-game clone restores Breakout, Qbert and Tetris wrongly.
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "Breakout",
        "Qbert",
        "Tetris",
        "Assault-v0",
        "CartPole-v1",
        "Acrobot-v1",
        "Taxi",
        "FrozenLake",
    ],
)
def test_a_restored_game_goes_on_identically(name):
    rng = np.random.default_rng(0)

    def play(env, actions):
        frames = []
        for action in actions:
            step = env.step(int(action))
            frames += [
                step.frame,
                env.reset() if step.terminated or step.truncated else step.reward,
            ]
        return frames

    original, _ = started(env=name, max_frames=400)
    original.screen()
    for _ in range(2):
        play(original, rng.integers(original.spec.num_actions, size=75))
        copy, _ = started(seed=9, env=name, max_frames=400)
        copy.set_state(packing.unpack(packing.pack(original.get_state())))
        actions = rng.integers(original.spec.num_actions, size=110)
        np.testing.assert_equal(play(copy, actions), play(original, actions))


def test_state_that_would_come_back_wrong_is_not_captured():
    env, _ = started(env="tests.toy_envs:Counter-v0")
    game = env.gym_env.unwrapped
    game.board = np.zeros(4)
    for attribute in (pygame.Rect(0, 0, 1, 1), game.step, game.board, game.board[:2]):
        game.extra = attribute
        with pytest.raises(CannotRestore, match=r"Counter\.extra"):
            env.set_state(env.get_state())


def test_a_state_from_another_ale_is_not_trusted():
    env, _ = started(env="Pong")
    with pytest.raises(CannotRestore, match=r"ale-py 0\.1"):
        env.set_state(env.get_state() | {"ale_version": "0.1"})


def counter(count):
    held = [count]
    return lambda: held.append(1)


@pytest.mark.parametrize(
    ("fresh", "changed"),
    [
        (lambda x: x + 1, lambda x: x - 1),
        (lambda x: x + 1, lambda x: x + 2),
        (counter(1), counter(2)),
        (None, counter(1)),
        (int, float),
        (gym.spaces.Discrete(2), gym.spaces.Discrete(3)),
    ],
)
def test_code_that_an_env_has_swapped_is_noticed(fresh, changed):
    env, _ = started(env="tests.toy_envs:Counter-v0")
    game = env.gym_env.unwrapped
    game.rule = changed
    state = packing.unpack(packing.pack(env.get_state()))
    env.set_state(state)
    game.rule = fresh
    with pytest.raises(CannotRestore, match=r"Counter\.rule has changed"):
        env.set_state(state)


def test_an_attribute_that_the_env_had_deleted_does_not_come_back():
    env, _ = started(env="tests.toy_envs:Counter-v0")
    state = env.get_state()
    env.gym_env.unwrapped.first_game = True
    env.set_state(state)
    assert not hasattr(env.gym_env.unwrapped, "first_game")


def test_an_env_that_samples_its_own_dict_space_goes_on_identically():
    env, _ = started(env="tests.toy_envs:Counter-v0")
    env.gym_env.unwrapped.dice = dice = gym.spaces.Dict(a=gym.spaces.Box(0, 1), seed=0)
    state = packing.unpack(packing.pack(env.get_state()))
    first = dice.sample()
    env.set_state(state)
    assert dice.sample() == first
