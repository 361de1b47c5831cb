import numpy as np
import pytest

from agent.runs.presets import PRESETS
from tests.helpers import (
    QUIET,
    play_variables,
)


@pytest.mark.slow
@pytest.mark.parametrize("preset", [p for p in PRESETS if p not in ("fast", "tiny", "classic")])
def test_each_papers_preset_moves_every_weight_on_pong_and_can_be_evaluated(cli, preset):
    small = "--num_envs=2 --rollout_steps=2 --learning_starts=48 --replay_size=99 --batch_size=4"
    small += " --lr_steps=1M"
    before = play_variables(cli.train(f"--preset={preset} --steps=48", small, QUIET))
    run = cli.train(f"--preset={preset} --steps=56", small, QUIET)
    after = play_variables(run)
    assert not [name for name in before if np.array_equal(before[name], after[name])]
    state = cli.ok(f"--run_dir={run} --mode=evaluate --episodes=1 --eval_max_frames=40")
    assert "at step 56" in state.out


@pytest.mark.parametrize(
    ("flags", "told"),
    [("--env=Pong", True), ("--env=Pong --sticky=0", False), ("--preset=dopamine", False)],
)
def test_sticky_actions_that_a_paper_did_not_use_are_named_first(cli, flags, told):
    out = cli.ok("--preset=nature --replay_size=99 --layers=4 --steps=1", flags, QUIET).out
    assert ("--sticky=0 turns them off" in out.splitlines()[0]) == told
    assert "Device:   CPU, 1 thread" in out
