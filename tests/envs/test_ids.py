import ale_py
import gymnasium as gym
import pytest

from agent.envs import ids
from agent.envs.base import EnvSettings
from agent.envs.factory import make_env
from settings import UsageError

gym.register_envs(ale_py)


@pytest.mark.parametrize(
    ("typed", "canonical", "skip", "sticky"),
    [
        ("Pong", "ALE/Pong-v5", 4, 0.25),
        (" pong ", "ALE/Pong-v5", 4, 0.25),
        ("ale/pong-V5", "ALE/Pong-v5", 4, 0.25),
        ("space_invaders", "ALE/SpaceInvaders-v5", 4, 0.25),
        ("Ms. Pac-Man", "ALE/MsPacman-v5", 4, 0.25),
        ("Pong-v0", "Pong-v0", 0, 0.25),
        ("Pong-v4", "Pong-v4", 0, 0),
        ("PongNoFrameskip-v0", "PongNoFrameskip-v0", 4, 0.25),
        ("BreakoutDeterministic-v4", "BreakoutDeterministic-v4", 4, 0),
        ("Pong-ramNoFrameskip-v4", "Pong-ramNoFrameskip-v4", 4, 0),
        ("SpaceInvadersDeterministic-v4", "SpaceInvadersDeterministic-v4", 3, 0),
        ("SpaceInvadersNoFrameskip-v4", "SpaceInvadersNoFrameskip-v4", 4, 0),
        ("ale_py:ALE/Pong-v5", "ALE/Pong-v5", 4, 0.25),
        ("cartpole", "CartPole-v1", 1, 0),
        ("Blackjack-v1", "Blackjack-v1", 1, 0),
    ],
)
def test_spellings(typed, canonical, skip, sticky):
    env_id = ids.parse(typed)
    assert (env_id.canonical, env_id.frame_skip, env_id.sticky) == (canonical, skip, sticky)
    assert bool(ids.rom_of(canonical)) == (skip != 1)


def test_every_id_that_ale_registers_means_the_same_to_us():
    registered = [spec for spec in gym.registry.values() if "ale_py" in str(spec.entry_point)]
    assert len(registered) > 300
    for spec in registered:
        ours = ids.parse(spec.id)
        theirs = spec.id, spec.kwargs["game"], spec.kwargs["repeat_action_probability"]
        assert (ours.canonical, ours.rom, ours.sticky) == theirs
        assert ours.frame_skip == (0 if isinstance(spec.kwargs["frameskip"], tuple) else 4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Breakuot", "nearest: Breakout"),
        ("CartPol-v1", "nearest: CartPole-v1"),
        ("no_such_module:Env-v0", "cannot import"),
    ],
)
def test_unusable_envs_are_named(name, message):
    with pytest.raises(UsageError, match=message):
        make_env(EnvSettings(env=name))


def test_a_users_own_registration_of_an_ale_game_is_found(monkeypatch):
    spec = gym.envs.registration.EnvSpec(
        "MyPong-v0", "ale_py.env:AtariEnv", kwargs={"game": "pong"}
    )
    monkeypatch.setitem(gym.registry, spec.id, spec)
    assert make_env(EnvSettings(env="MyPong-v0")).spec.action_names[1] == "FIRE"
