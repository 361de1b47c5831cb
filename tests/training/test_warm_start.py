import os
import shutil

import numpy as np
import pytest

from tests.helpers import (
    FAST_PONG,
    PONG,
    QUIET,
    all_variables,
    play_variables,
    read_json,
)
from utils.run_folder.layout import PRETRAINED


def test_a_warm_start_takes_what_fits_and_lists_the_rest(cli):
    source = cli.train(PONG, "--steps=100 --seed=5")
    theirs = play_variables(source)
    flags = PONG, f"--init_from={source} --steps=2"

    def taken(run):
        ours = all_variables(run)
        np.testing.assert_array_equal(ours["target/conv1/kernel"], ours["online/conv1/kernel"])
        return {name for name in theirs if np.array_equal(ours[name], theirs[name])}

    first = cli.train(*flags)
    assert taken(first) == theirs.keys()
    assert cli.train(*flags, f"--init_from={os.path.relpath(source)}/") == first
    convs = {"mean_state", "online/conv1/kernel", "online/conv1/bias"}
    assert taken(cli.train(*flags, "--init_pattern=conv")) == convs
    result = cli.ok(*flags, "--env=Breakout --run_name=b")
    assert "online/output/kernel (another shape)" in result.out.split("Left:")[1]
    left = {"mean_state", "online/output/kernel", "online/output/bias"}
    assert taken(next(cli.data_dir.glob("*/*/b"))) == theirs.keys() - left

    assert "no variable fits" in cli.refused(*flags, "--init_pattern=nothing")
    assert "regular expression" in cli.refused(*flags, "--init_pattern=(")
    assert "not a run folder" in cli.refused(PONG, "--init_from=nowhere")


def test_a_warm_start_from_a_tiny_agent_takes_its_recipe_unless_told_otherwise(cli):
    run = cli.train(f"--init_from={PRETRAINED} --double --dueling --num_envs=2 --steps=2", QUIET)
    np.testing.assert_equal(play_variables(run), play_variables(PRETRAINED))


def test_a_histograms_outputs_keep_their_meaning_unless_told_otherwise(cli):
    def knee(run):
        return read_json(run / "settings.json")["bin_knee"]

    source = cli.train(FAST_PONG, "--steps=2")
    flags = FAST_PONG, "--env=PongNoFrameskip-v4 --steps=2"
    assert knee(cli.train(*flags)) != knee(source)
    assert knee(cli.train(*flags, f"--init_from={source}")) == knee(source)
    assert knee(cli.train(*flags, f"--init_from={source} --bin_knee=3 --run_name=told")) == 3


@pytest.mark.parametrize(
    ("first", "second"), [("2", "2M"), ("2M", "2"), ("2M --prize_weight=1", "2M")]
)
def test_a_warm_start_learns_the_kind_of_reward_that_its_source_did(cli, first, second):
    def scale(run):
        settings = read_json(run / "settings.json")
        names = "reward_clip", "scale_rewards", "prize_weight", "bin_limit"
        return [settings[name] for name in names]

    flags = FAST_PONG, "--episodes=1 --max_frames=20"
    source = cli.train(*flags, f"--steps={first} --run_name=source")
    assert scale(cli.train(*flags, f"--steps={second} --run_name=cold")) != scale(source)
    assert scale(cli.train(*flags, f"--steps={second} --init_from={source}")) == scale(source)


def test_a_knee_that_differs_from_the_sources_makes_a_run_of_its_own(cli):
    source = cli.train(FAST_PONG, "--steps=2")
    flags = FAST_PONG, f"--env=PongNoFrameskip-v4 --steps=2 --init_from={source}"
    assert cli.train(*flags, "--bin_knee=2") != cli.train(*flags)


def test_a_command_with_a_preset_resumes_after_its_source_has_gone(cli):
    source = cli.train(FAST_PONG, "--steps=2")
    run = cli.train(FAST_PONG, f"--init_from={source} --steps=2")
    shutil.rmtree(source)
    assert cli.train(FAST_PONG, f"--init_from={source} --steps=4") == run
