"""Defaults, then a preset, then the flags, and then the formulas."""

import numpy as np
import pytest

from agent.runs.command import Command
from agent.runs.formulas import FORMULAS
from agent.runs.new_settings import resolve as resolve_fully
from agent.runs.presets import PRESETS
from settings import SPECS, UsageError
from tests.helpers import resolve

VECTOR, GRID, PICTURE = "CartPole-v1", "tests.odd_envs:Board-v0", "tests.odd_envs:Dashboard-v0"
WITH_ENVS = {name: x for name, x in PRESETS.items() if x.get("algorithm") != "bc"}
FOR_DISCRETE = [name for name, values in WITH_ENVS.items() if values.get("algorithm") != "sac"]
SOME_FLAGS = [
    {"double": True}, {"noisy": True}, {"munchausen": True}, {"head": "c51"}, {"steps": 3_000_000},
    {"block_steps": 0}, {"block_steps": 32}, {"reward_clip": 0.0}, {"target_tau": 0.1},
    {"network": "mlp"}, {"q_lambda": 0.5}, {"n_step": 1}, {"patience": 2}, {"huber_delta": 2.0},
    {"algorithm": "ppo"}, {"algorithm": "sarsa"}, {"algorithm": "pqn"}, {"frame_size": 32},
    {"bin_limit": 7.0}, {"q_lambda_final": None}, *({"preset": name} for name in FOR_DISCRETE),
]  # fmt: skip


def differences(one, other):
    return {name for name, value in vars(one).items() if value != getattr(other, name)}


def drawn_commands(env, count):
    rng = np.random.default_rng(0)
    while count:
        flags = {"env": env}
        for index in rng.choice(len(SOME_FLAGS), rng.integers(4)):
            flags |= SOME_FLAGS[index]
        try:
            yield flags, resolve_fully(flags)
        except UsageError:
            continue
        count -= 1


@pytest.mark.slow
@pytest.mark.parametrize("env", ["PongNoFrameskip-v4", "Pong-ram-v4", VECTOR, GRID, PICTURE])
def test_giving_any_setting_the_value_that_it_has_changes_nothing(env):
    for flags, before in drawn_commands(env, 4):
        for name, value in vars(before.settings).items():
            after = resolve_fully(flags | {name: value})
            assert (after.settings, after.changed) == (before.settings, before.changed), name


@pytest.mark.parametrize("env", ["Pong", VECTOR, GRID])
def test_a_flag_changes_only_itself_and_what_is_auto(env):
    for flags, before in drawn_commands(env, 6):
        autos = {name for name, source in before.sources.items() if source.startswith("auto")}
        for more in (x for x in SOME_FLAGS if not x.keys() & {"preset", "algorithm"}):
            try:
                after = resolve(flags | more)
            except UsageError:
                continue
            assert differences(before.settings, after) <= autos | more.keys(), (flags, more)


def test_neither_a_games_id_nor_the_budget_picks_a_recipe():
    default = resolve({})
    assert differences(default, resolve({"env": "Pong"})) == {"env", "sticky"}
    assert differences(default, resolve({"env": "MsPacman-v4"})) == {"env", "frame_skip"}
    short, long = (resolve({"steps": steps}) for steps in (900_000, 1_000_000))
    assert differences(short, long) == {"steps", "eval_freq"}


@pytest.mark.parametrize(
    ("flags", "preset"),
    [
        ({"env": "Breakout"}, "fast"),
        ({"env": PICTURE}, "pixels"),
        ({"env": GRID}, "classic"),
        ({"env": "Pong-ram-v4"}, "classic"),
        ({"env": PICTURE, "algorithm": "ppo"}, "fast_ppo"),
        ({"env": VECTOR, "algorithm": "sarsa"}, "classic_sarsa"),
        ({"env": VECTOR, "algorithm": "a2c", "preset": "fast"}, "fast_a2c"),
        ({"env": VECTOR, "algorithm": "pqn", "preset": "nature"}, "nature"),
    ],
)
def test_the_observation_and_the_algorithm_pick_the_preset(flags, preset):
    assert resolve(flags).preset == preset


@pytest.mark.parametrize("preset", FOR_DISCRETE)
def test_every_preset_takes_a_network_that_fits_the_env(preset):
    on_vectors, on_grids = (resolve({"preset": preset, "env": env}) for env in (VECTOR, GRID))
    assert (on_vectors.layers, on_vectors.frame_stack, on_vectors.reward_clip) == ("128 128", 1, 0)
    assert on_grids.layers == "16@3x3/1:same 128"


@pytest.mark.parametrize("preset", [name for name in WITH_ENVS if name not in FOR_DISCRETE])
def test_sacs_presets_convolve_pictures_and_only_pictures(preset):
    flags = {"preset": preset, "env": "tests.control_envs:ScalarActions-v0"}
    assert "@" not in resolve(flags).layers
    assert "@" in resolve(flags | {"env_kwargs": '{"seen": "picture"}'}).layers


def test_each_formula_is_described_and_each_auto_has_a_formula():
    assert {name for name, spec in SPECS.items() if spec.formula} == {*FORMULAS, "preset"}
    autos = {name for values in PRESETS.values() for name, x in values.items() if x is None}
    assert autos <= FORMULAS.keys()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"block_steps": 32}, {"n_step": 32}),
        ({"block_steps": 0}, {"n_step": 1}),
        ({"env": VECTOR}, {"n_step": 16, "max_frames": 10_000, "threads": 1}),
        ({"target_tau": 0.005}, {"actor_lag": False}),
        ({"noisy": True}, {"epsilon_start": 0}),
        ({"preset": "nature", "steps": 500}, {"per_beta_steps": 500}),
        ({"steps": 1_000_000}, {"eval_freq": 500_000}),
        ({"target_score": 0.0}, {"eval_freq": 20_000}),
        ({"preset": "nature", "algorithm": "ppo"}, {"head": "policy"}),
        ({"env": PICTURE}, {"reward_clip": 0, "reward_power": 1, "normalize": True}),
    ],
)
def test_formulas_on_paper(flags, expected):
    assert expected.items() <= vars(resolve(flags)).items()


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ({"n_step": 20}, "add --block_steps=20"),
        ({"output_relu": True}, "--head=scalar"),
        ({"preset": "rainbow", "algorithm": "ppo"}, "--preset=rainbow is made for dqn"),
        ({"gamma": 0.9}, "discount"),
    ],
)
def test_values_that_cannot_go_together_are_refused_with_the_fix(flags, fix):
    with pytest.raises(UsageError, match=fix):
        resolve(flags)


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


def test_a_new_runs_env_is_opened_once_to_plan_it(cli, monkeypatch):
    from tests.odd_envs import Forbidding

    opened, init = [], Forbidding.__init__
    monkeypatch.setattr(Forbidding, "__init__", lambda self: opened.append(init(self)))
    assert "masked" in cli.ok("--env=tests.odd_envs:Forbidding-v0 --dry_run").out
    assert len(opened) == 1
