import dataclasses

import pytest

import settings
from agent import schedules
from agent.modes.naming import default_run_name
from settings import PRESETS, Settings, UsageError, resolve
from tests.helpers import ROOT, read_json
from utils import layout


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("vectors", [False, True])
def test_every_preset_resolves_with_its_horizons_frozen(preset, vectors):
    resolved = resolve({"preset": preset}, vectors)
    assert resolved.lr_steps and resolved.epsilon_steps and resolved.per_beta_steps
    assert not vectors or not any(layer.kernel for layer in resolved.layer_list)
    assert tuple(PRESETS) == settings.PRESET_NAMES


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_our_own_presets_are_plain_replay_dqn(preset):
    s = resolve({"preset": preset})
    assert (s.algorithm, s.head, s.double, s.dueling, s.per) == (
        "dqn",
        "scalar",
        False,
        False,
        False,
    )


@pytest.mark.parametrize("algorithm", ["sarsa", "pqn"])
def test_fast_rollouts_span_several_rallies_and_keep_exploring(algorithm):
    """With 8 steps and an epsilon of 0.01, both stay at -21 on Pong."""
    s = resolve({"algorithm": algorithm})
    assert s.rollout_steps >= 100 and schedules.epsilon(s, s.steps) >= 0.1
    assert resolve({"algorithm": algorithm, "rollout_steps": 8}).rollout_steps == 8


def test_defaults_never_change_because_older_runs_fall_back_on_them():
    released = read_json(ROOT / "tests/fixtures/defaults.json")
    assert released.items() <= dataclasses.asdict(Settings()).items()


def test_epsilon_decays_from_the_start_of_learning_and_then_holds():
    s = resolve(dict(learning_starts=100, epsilon_steps=200, epsilon_final=0.2))
    values = [schedules.epsilon(s, step) for step in (0, 100, 200, 300, 10**9)]
    assert values == pytest.approx([1, 1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [8, 8, 8, 8, 8]),
        ("linear", [8, 5.06, 5, 2, 2]),
        ("exponential", [8, 8, 4, 2, 2]),
    ],
)
def test_learning_rate_schedules(schedule, rates):
    flags = dict(learning_rate=8, lr_steps=100, lr_final_share=0.25, lr_stairs=2)
    s = resolve(flags | {"lr_schedule": schedule})
    assert [schedules.learning_rate(s, t) for t in (0, 49, 50, 100, 999)] == pytest.approx(rates)


def test_beta_rises_to_one_over_the_first_budget():
    s = resolve({"preset": "prioritized", "steps": 1000})
    assert [schedules.per_beta(s, t) for t in (0, 500, 5000)] == pytest.approx([0.4, 0.7, 1])


@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        ({}, "withRandomReplayDQN"),
        ({"double": True}, "withRandomReplayDoubleDQN"),
        ({"dueling": True, "per": True}, "withPrioritizedReplayDuelDQN"),
        ({"double": True, "dueling": True}, "withRandomReplayDoDlDQN"),
        ({"preset": "rainbow"}, "withPrioritizedReplayNoisyDoDlC51"),
        ({"munchausen": True, "head": "iqn"}, "withRandomReplayMunchausenIQN"),
        ({"algorithm": "sarsa", "head": "qr"}, "withRolloutQRSARSA"),
        ({"algorithm": "pqn"}, "withRolloutPQN"),
    ],
)
def test_variant_folders(flags, folder):
    path = layout.variant_path(resolve(flags | {"env": "ALE/Pong-v5"}))
    assert path.as_posix() == f"ALE_Pong-v5/{folder}"


def run_name(**given):
    return default_run_name(resolve(given), given, vectors=False)


def test_a_runs_name_lists_only_what_differs_from_the_preset():
    assert run_name(double=True, steps=5, batch_size=PRESETS["fast"]["batch_size"]) == "fast-seed0"
    assert (
        run_name(seed=3, n_step=2, learning_rate=5e-4) == "fast-learning_rate=0.0005-n_step=2-seed3"
    )


def test_long_or_awkward_names_are_hashed_and_stay_distinct():
    many = dict(n_step=2, batch_size=7, replay_size=999, learning_starts=11, train_freq=5, atoms=9)
    names = [run_name(**many, v_max=v) for v in (3.0, 4.0)]
    names += [run_name(init_from=path) for path in ("a/b", "a_b", "A/b")]
    assert len({name.lower() for name in names}) == 5
    assert all(len(name) < 90 and "/" not in name for name in names)


def test_floyd_sets_job_defaults_and_explicit_flags_win():
    options, given = settings.split({"floyd": True, "log_freq": 7})
    assert (options.data_dir, options.log_dir) == ("/output", "/output")
    assert given == {"log_freq": 7, "log_console": False, "save_model_freq": 100}
    options, _ = settings.split({"floyd": True, "data_dir": "here"})
    assert (options.data_dir, options.log_dir) == ("here", "/output")


def test_the_api_checks_types_too():
    for bad in ({"steps": "9"}, {"double": 1}, {"steps": True}, {"discount": float("nan")}):
        with pytest.raises(UsageError):
            resolve(bad)
