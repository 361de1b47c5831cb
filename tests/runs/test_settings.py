import dataclasses

import pytest

from agent.networks.network import layers_of
from agent.runs.command import Command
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


def test_n_step_means_plain_n_step_returns_under_the_default_recipe():
    s = resolve({"n_step": 20})
    assert (s.q_lambda, s.q_lambda_final) == (1, None) and s.block_steps >= 20
