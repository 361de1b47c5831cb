import dataclasses

import pytest

from agent.networks.network import layers_of
from agent.runs.command import Command
from agent.runs.layering import Traits, apply_preset
from agent.runs.presets import PRESETS
from settings import Settings, UsageError
from tests.helpers import ROOT, read_json, resolve


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("vectors", [False, True])
def test_every_preset_resolves_with_its_horizons_frozen(preset, vectors):
    resolved = resolve({"preset": preset}, vectors)
    assert resolved.lr_steps and resolved.epsilon_steps and resolved.per_beta_steps
    assert not vectors or not any(layer.kernel for layer in layers_of(resolved))


@pytest.mark.parametrize("algorithm", ["sarsa", "pqn"])
def test_an_algorithm_changes_our_presets_and_a_flag_beats_both(algorithm):
    assert resolve({"algorithm": algorithm}).epsilon_final != resolve({}).epsilon_final
    assert resolve({"algorithm": algorithm, "epsilon_final": 0.37}).epsilon_final == 0.37


def test_defaults_never_change_because_older_runs_fall_back_on_them():
    released = read_json(ROOT / "tests/fixtures/defaults.json")
    assert released.items() <= dataclasses.asdict(Settings()).items()


def test_floyd_sets_job_defaults_and_explicit_flags_win():
    command = Command.parse({"floyd": True, "log_freq": 7})
    options, given = command.options, command.flags
    assert (options.data_dir, options.log_dir) == ("/output", "/output")
    assert given == {"log_freq": 7, "log_console": False, "save_model_freq": 100}
    options = Command.parse({"floyd": True, "data_dir": "here"}).options
    assert (options.data_dir, options.log_dir) == ("here", "/output")


def test_the_api_checks_types_too():
    for bad in ({"steps": "9"}, {"double": 1}, {"steps": True}, {"discount": float("nan")}):
        with pytest.raises(UsageError):
            resolve(bad)


def test_the_default_recipes_schedules_and_replay_follow_the_first_budget():
    short, long = (resolve({"steps": steps}) for steps in (300_000, 900_000))
    assert (long.lr_steps, long.replay_size) == (3 * short.lr_steps, 3 * short.replay_size)
    assert resolve({"steps": 10**9}).replay_size * 64 * 64 < 3e9
    assert resolve({"steps": 10**9, "replay_size": 999}).replay_size == 999


def test_a_long_run_learns_more_gently_and_from_the_games_own_rewards():
    short, long = (resolve({"steps": steps}) for steps in (999_999, 1_000_000))
    assert long.learning_rate < short.learning_rate
    assert (short.reward_clip, short.scale_rewards) == (1, False)
    assert (long.reward_clip, long.scale_rewards, long.reward_unit) == (0, True, "mean")
    assert 0 < long.prize_weight < 1 and long.q_lambda_final > short.q_lambda_final
    assert long.bin_limit > 5 / (1 - long.discount)  # Five usual rewards at every step.


@pytest.mark.parametrize(
    "flags",
    [{"reward_clip": 1.0}, {"scale_rewards": False}, {"bin_limit": 9.0}, {"head": "c51"}],
)
def test_a_long_run_clips_rewards_where_a_flag_fixes_the_range_of_returns(flags):
    s = resolve(flags | {"steps": 5_000_000})
    assert (s.reward_clip, s.scale_rewards, s.bins) == (1, False, Settings.bins)


@pytest.mark.parametrize(
    ("flags", "env"),
    [({"preset": name}, Traits()) for name in PRESETS if name != "fast"]
    + [({"algorithm": name}, Traits()) for name in ("sarsa", "pqn", "a2c", "ppo")]
    + [({}, Traits(deterministic=True)), ({}, Traits(atari=False)), ({}, Traits("vector"))],
)
def test_a_long_budget_changes_no_other_recipes_rate_or_rewards(flags, env):
    short, long = (apply_preset(flags | {"steps": steps}, env) for steps in (1000, 5_000_000))
    for name in ("learning_rate", "reward_clip", "scale_rewards", "reward_unit", "prize_weight"):
        assert getattr(short, name) == getattr(long, name)
    assert (short.bins, short.q_lambda_final) == (long.bins, long.q_lambda_final)


@pytest.mark.parametrize("weight", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("steps", [1000, 5_000_000])
def test_a_prize_weight_has_unclipped_rewards_to_weigh_at_any_budget(weight, steps):
    s = resolve({"prize_weight": weight, "steps": steps})
    assert (s.prize_weight, s.reward_clip, s.reward_unit) == (weight, 0, "mean")


@pytest.mark.parametrize(
    "flags",
    [{"q_lambda": 0.5}, {"n_step": 3}, {"munchausen": True}, {"algorithm": "pqn"},
     {"preset": "classic"}],
)  # fmt: skip
def test_a_chosen_lambda_stays_constant_in_a_long_run(flags):
    assert resolve(flags | {"steps": 5_000_000}).q_lambda_final is None


def test_n_step_means_plain_n_step_returns_under_the_default_recipe():
    s = resolve({"n_step": 20})
    assert (s.q_lambda, s.q_lambda_final) == (1, None) and s.block_steps >= 20


@pytest.mark.parametrize("algorithm", ["dqn", "sarsa", "pqn", "a2c", "ppo"])
@pytest.mark.parametrize("vectors", [False, True])
def test_a_larger_budget_stretches_every_algorithms_schedule(algorithm, vectors):
    assert resolve({"algorithm": algorithm, "steps": 5_000_000}, vectors).lr_steps == 5_000_000


@pytest.mark.parametrize("algorithm", ["dqn", "sarsa", "ppo"])
def test_rewards_are_scaled_and_not_clipped_in_a_users_picture_env(algorithm):
    s = apply_preset({"algorithm": algorithm}, Traits("picture", atari=False))
    assert s.scale_rewards and not s.reward_clip


@pytest.mark.parametrize(
    ("flags", "kind"),
    [
        ({"reward_clip": 0}, "picture"),
        ({"reward_unit": "mean"}, "picture"),
        ({"prize_weight": 0.5}, "picture"),
        ({"preset": "fast"}, "vector"),
    ],
)
def test_the_bins_hold_the_returns_of_unclipped_rewards(flags, kind):
    s = apply_preset(flags, Traits(kind, atari=True))
    # A scaled reward is at most 10 / 3.
    assert s.scale_rewards and s.bin_limit >= 10 / 3 / (1 - s.discount)


@pytest.mark.parametrize(
    ("head", "bound", "scaled"),
    [("c51", "v_max", False), ("hl_gauss", "bin_limit", False), ("scalar", "v_max", True),
     ("hl_gauss", "v_max", True), ("c51", "bin_limit", True)],
)  # fmt: skip
def test_only_the_heads_own_range_turns_off_reward_scaling(head, bound, scaled):
    assert apply_preset({"head": head, bound: 7.0}, Traits("vector", False)).scale_rewards == scaled


@pytest.mark.parametrize("flags", [{"target_score": 0}, {"patience": 2}])
def test_a_run_that_may_stop_early_is_evaluated_before_its_end(flags):
    s = resolve(flags)
    assert 0 < s.eval_freq <= s.steps / 10


@pytest.mark.parametrize("algorithm", ["sarsa", "pqn", "ppo"])
def test_block_steps_change_nothing_where_no_blocks_are_replayed(algorithm):
    plain = resolve({"algorithm": algorithm})
    assert resolve({"algorithm": algorithm, "block_steps": 16}) == dataclasses.replace(
        plain, block_steps=16
    )


def test_a_flag_turns_off_the_parts_of_the_default_recipe_that_it_defeats():
    assert not resolve({"target_tau": 0.005}).actor_lag
    assert not resolve({"network": "impala"}).frame_differences
    with pytest.raises(UsageError, match="--frame_differences"):
        resolve({"network": "impala", "frame_differences": True})


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(UsageError, match="discount"):
        resolve({"gamma": 0.9})


def test_munchausen_holds_lambda_unless_a_flag_moves_it():
    assert resolve({"munchausen": True}).q_lambda_final is None
    assert resolve({"munchausen": True, "q_lambda_final": 0.5}).q_lambda_final == 0.5


@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_an_actor_critic_changes_the_last_rate_of_fast_alone(algorithm):
    flags = {"algorithm": algorithm}
    assert resolve(flags).lr_final_share == 0.05
    assert resolve(flags | {"preset": "tiny"}).lr_final_share == 0.1
