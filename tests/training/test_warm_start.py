import os
import shutil

import numpy as np
import pytest

from tests.helpers import (
    FAST_PONG,
    PONG,
    all_variables,
    play_variables,
    read_json,
)


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_histograms_last_layer_is_left_where_its_bins_stand_for_other_returns(cli):
    source = cli.train(FAST_PONG, "--steps=2")
    flags = FAST_PONG, f"--init_from={source} --steps=2"
    assert "Left:     nothing" in cli.ok(*flags).out
    knee = read_json(source / "settings.json")["bin_knee"]
    left = cli.ok(*flags, "--bin_knee=3").out.split("Left:")[1]
    assert f"online/output/kernel (it predicts returns under --bin_knee={knee:g})" in left


@pytest.mark.slow
def test_a_command_resumes_after_its_source_has_gone(cli):
    source = cli.train(FAST_PONG, "--steps=2")
    run = cli.train(FAST_PONG, f"--init_from={source} --steps=2")
    shutil.rmtree(source)
    assert cli.train(FAST_PONG, f"--init_from={source} --steps=4") == run
