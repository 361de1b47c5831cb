"""--human, and the keys that it reads."""

import shutil
import subprocess
import time

import minari
import pytest

from agent.envs.base import EnvSettings
from agent.envs.factory import env_spec
from agent.evaluation.keyboard import key_map
from settings import UsageError
from tests.helpers import finish, start


def keys_of(env, own=""):
    spec = env_spec(EnvSettings(env=env))
    return spec, key_map(spec, own)


@pytest.mark.parametrize(
    ("game", "held", "name"),
    [
        ("Boxing", "up left space", "UPLEFTFIRE"), ("Boxing", "s d", "DOWNRIGHT"),
        ("Boxing", "", "NOOP"), ("Breakout", "right space", "FIRE"),
        ("Breakout", "up left", "LEFT"),
        ("Freeway", "space", "NOOP"), ("Pong", "right space", "RIGHTFIRE"),
    ],
)  # fmt: skip
def test_the_joystick_takes_the_nearest_action_that_the_game_has(game, held, name):
    spec, keys = keys_of(f"ALE/{game}-v5")
    assert spec.action_names[keys.action(held.split())] == name


def test_other_envs_get_keys_by_their_spaces_and_speed():
    _, car = keys_of("MountainCar-v0")
    assert [car.action(keys) for keys in (["left"], [], ["right"], ["2"])] == [0, 1, 2, 2]
    _, lake = keys_of("FrozenLake-v1", "left=0 Down=1, right=2 up=3")
    assert lake.waits and [lake.action(keys) for keys in (["down"], [], ["x"])] == [1, None, None]
    assert lake.legend()[1] == "down or 1\taction 1"
    spec, pendulum = keys_of("Pendulum-v1")
    torques = [spec.own_action(pendulum.action(keys))[0] for keys in (["left"], [], ["right"])]
    assert torques == [-2, 0, 2]
    with pytest.raises(UsageError, match="the actions are 0 to 3"):
        keys_of("FrozenLake-v1", "left=4")


def test_with_no_display_it_says_so(cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    assert "needs a display" in cli.refused("--mode=record --human --dataset=mine")


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs both")
def test_a_person_plays_in_a_real_window(display):
    def press(*keys):
        subprocess.run(["xdotool", "key", "--delay=400", *keys], env=display, check=True)

    flags = "--mode=record --human --env=FrozenLake-v1 --dataset=lake --keys=down=1,right=2"
    process = start(flags, ['--env_kwargs={"is_slippery":false}'], env=display)
    search = [
        "xdotool",
        "search",
        "--sync",
        "--onlyvisible",
        "--class",
        ".",
        "windowfocus",
        "--sync",
    ]
    subprocess.run(search, env=display, check=True, timeout=60)
    time.sleep(0.5)
    press("space", "Down", "Down", "Right", "1", "Right", "Right")
    time.sleep(3)  # The first episode's write imports Arrow.
    press("space", "Down", "Escape")
    result = finish(process)
    assert result.status == 0, result.err
    (episode,) = minari.load_dataset("lake-v0")  # The unfinished second one is dropped.
    assert episode.observations.tolist() == [0, 4, 8, 9, 13, 14, 15]
    assert episode.rewards.sum() == 1
