"""--steps only says where to stop."""

import pytest

from agent.memory import blocks
from agent.runs.presets import PRESETS
from tests.helpers import CATCH, QUIET, assert_same_run, read_json, resolve
from utils.checkpoints.train_checkpoints import TrainCheckpoints

SMALL = f"--env=CartPole-v1 --layers=8 --num_envs=4 --learning_starts=40 --batch_size=16 {QUIET}"
OURS = [name for name in PRESETS if name.startswith(("fast", "pixels", "classic", "tiny"))]
OURS = [name for name in OURS if not name.endswith("_bc")]  # Those need a dataset.


@pytest.mark.parametrize("preset", OURS)
def test_no_setting_of_our_recipes_follows_the_budget(preset):
    short, long = (vars(resolve({"preset": preset, "steps": steps})) for steps in (1000, 10**8))
    assert {name for name in short if short[name] != long[name]} <= {"steps", "eval_freq"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        f"{SMALL} --per --train_freq=4 --target_update_freq=32",
        f"{CATCH} --preset=fast --pooled_filters=4 --num_envs=4 --train_freq=8 "
        "--learning_starts=40 --target_update_freq=32",
        f"{SMALL} --algorithm=ppo",
        f"{SMALL} --algorithm=a2c",
    ],
    ids=["classic", "fast", "ppo", "a2c"],
)
def test_a_run_extended_in_pieces_equals_one_given_its_whole_budget(cli, monkeypatch, flags):
    monkeypatch.setattr(blocks, "_LEAST_ROWS", 0)  # So that the replay grows in a short run.
    flags = flags, "--replay_share=0.25"
    straight = cli.train(*flags, "--steps=1600 --run_name=straight")
    for steps in (100, 1000, 300, 1600):
        pieces = cli.train(*flags, f"--steps={steps}")
    assert_same_run(straight, pieces)


def test_the_replay_grows_with_the_run_and_takes_only_the_memory_of_its_budget(cli, monkeypatch):
    def held(steps):
        run = cli.train(SMALL, f"--steps={steps} --replay_share=0.25 --target_update_freq=8")
        learner = TrainCheckpoints(run / "graphVars/train").load().state["loop"]["learner"]
        memory = learner["algorithm"]["memory"]
        return (memory["end"] - memory["first"]) * 4, learner["store"]["capacity"]

    monkeypatch.setattr(blocks, "_LEAST_ROWS", 0)
    (few, small), (more, large) = held(800), held(2400)
    # A row is a step or an episode's first frame, so a little less than a quarter of the steps.
    assert 170 < few <= 200 and 510 < more <= 600 and large - small == 400


def test_a_schedule_that_has_run_out_is_replanned_and_says_so(cli):
    flags = SMALL, "--preset=ppo --rollout_steps=8"
    run = cli.train(*flags, "--steps=200")
    assert "replanned to end at 600" in cli.ok(*flags, "--steps=600").err
    assert read_json(run / "settings.json")["lr_steps"] == 600
    assert not cli.ok(*flags, "--steps=600").err


def test_a_schedule_whose_length_was_chosen_keeps_it(cli):
    run = cli.train(SMALL, "--lr_schedule=linear --lr_steps=100 --steps=200")
    assert not cli.ok(f"--run_dir={run} --steps=400").err
    assert read_json(run / "settings.json")["lr_steps"] == 100
