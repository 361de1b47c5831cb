"""What `fast` changes for the ids of games that have no chance in them."""

import pytest

from agent.runs.new_settings import new_settings
from agent.runs.presets import FAST_WHERE_DETERMINISTIC
from agent.runs.recipes import explain


def settings(**flags):
    return new_settings(flags)[0]


def changes(one, other):
    return {name for name, value in vars(one).items() if value != getattr(other, name)}


@pytest.mark.parametrize("env", ["PongNoFrameskip-v4", "SeaquestDeterministic-v4"])
def test_a_deterministic_id_gets_the_changes_and_they_go_without_saying(env):
    s = settings(env=env)
    assert FAST_WHERE_DETERMINISTIC.items() <= vars(s).items()
    assert explain(s).departures == {}


@pytest.mark.parametrize(
    "flags",
    [
        {"env": "Pong"},
        {"env": "PongNoFrameskip-v0"},  # Sticky.
        {"env": "Pong-v4"},  # A random frame skip.
        {"env": "Pong-ramNoFrameskip-v4", "preset": "fast"},
        {"env": "tests.toy_envs:Catch-v0", "preset": "fast"},
        {"preset": "tiny"},
        {"preset": "rainbow"},
        {"algorithm": "pqn"},
        {"algorithm": "ppo"},
    ],
)
def test_other_games_presets_and_algorithms_do_not(flags):
    assert settings(**flags).penalty_weight == 1


@pytest.mark.parametrize(("env", "sticky"), [("Pong", 0.0), ("PongNoFrameskip-v4", 0.25)])
def test_sticky_changes_the_game_alone_so_that_its_effect_can_be_studied(env, sticky):
    assert changes(settings(env=env), settings(env=env, sticky=sticky)) == {"sticky"}


def test_a_flag_beats_them_and_is_listed():
    assert explain(settings(batch_size=128)).departures == {"batch_size": 128}
    assert settings(q_lambda=0.5).q_lambda_final is None


@pytest.mark.parametrize("env", ["PongNoFrameskip-v4", "Pong"])
def test_the_last_weights_of_the_usual_budget_or_a_larger_one_are_evaluated(env):
    usual = settings(env=env)
    assert usual.eval_freq == usual.steps
    periods = {400_000: 400_000, 480_000: 480_000, 1_000_000: 500_000, 2_000_000: 400_000}
    assert {steps: settings(env=env, steps=steps).eval_freq for steps in periods} == periods


@pytest.mark.parametrize("steps", [1000, 100_000, 400_000, 500_000, 5_000_000])
def test_at_any_budget_returns_end_short_and_penalties_whole_for_the_last_third(steps):
    s = settings(steps=steps)
    assert (s.q_lambda_final, s.lr_steps) == (0.6, steps) and s.penalty_steps <= steps * 2 / 3
