"""Between our actions and the env's."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Text, flatten

from agent.envs.actions import Actions
from settings import UsageError
from tests.control_envs import SPACES


@pytest.mark.parametrize("combine", [False, True])
@pytest.mark.parametrize("name", SPACES)
def test_any_output_becomes_an_action_inside_the_space_and_back(name, combine):
    space, rng = SPACES[name], np.random.default_rng(0)
    actions = Actions(space, name, combine=combine)
    layout = actions.layout
    assert len(actions.names()) == len(set(actions.names())) == layout.num_outputs
    for size in (0, 0.5, 1, 1.0000001, 30, 1e9):
        action = layout.random(rng)
        if layout.num_continuous:
            action[len(layout.choices) :] = size * rng.choice([-1, 1], layout.num_continuous)
        value = actions.value(action.tolist())
        assert space.contains(value), value
        again = actions.value(actions.encode(value))
        np.testing.assert_allclose(flatten(space, again), flatten(space, value), rtol=1e-6)


def test_a_mixed_action_on_paper():
    actions = Actions(SPACES["Mixed"], "X")
    value = actions.value([2, 0, 1, -1, 0.5, 0])
    assert (value["gear"], value["aim"].tolist()) == (1, [-1, 2])
    assert (value["more"][0].tolist(), value["more"][1]) == ([0, 1], 0.5)
    assert actions.names()[2:4] == ("gear=1", "more.0[0]=0")
    assert actions.names()[-3:] == ("aim[0]", "aim[1]", "more.1")


def test_a_dimension_that_lacks_a_bound_keeps_its_units():
    assert Actions(SPACES["Unbounded"], "X").value([-50, -50, 0]).tolist() == [-50, 0, 0.5]
    huge = np.finfo(np.float32).max
    assert not Actions(Box(-huge, huge, (1,)), "X").layout.is_bounded


def test_random_actions_cover_what_a_mask_allows():
    actions, rng = Actions(SPACES["Mixed"], "X"), np.random.default_rng(0)
    legal = actions.legal({"gear": [1, 0, 1], "more": ([0, 1, 1, 1], None)})
    drawn = {tuple(actions.layout.random(rng, legal)[:3]) for _ in range(60)}
    assert drawn == {(0, 1, 0), (0, 1, 1), (2, 1, 0), (2, 1, 1)}
    assert not actions.legal([0, 0, 0, 1, 1, 1, 1]).any()


@pytest.mark.parametrize(
    ("space", "message"), [(Dict(say=Text(5)), "must be Discrete, Box"), (Dict(), "no actions")]
)
def test_other_spaces_are_refused(space, message):
    with pytest.raises(UsageError, match=message):
        Actions(space, "X")
