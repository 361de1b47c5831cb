"""What an observation or action space is taken to be."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

from agent.envs.actions import Actions
from agent.envs.observations import Observer
from settings import Frames, UsageError


def observer(space, observation="auto"):
    return Observer(space, Frames(observation=observation, frame_size=32), mask_size=0)


@pytest.mark.parametrize(
    ("space", "kind", "shape"),
    [
        (Box(0, 255, (96, 96, 3), np.uint8), "picture", (32, 32, 3)),
        (Box(0, 255, (12, 84, 84), np.uint8), "picture", (32, 32, 12)),
        (Box(0, 255, (4, 60, 80, 3), np.uint8), "picture", (32, 32, 12)),
        (Box(0, 1, (3, 60, 80)), "picture", (32, 32, 3)),
        (Box(0, 255, (84, 84), np.uint8), "picture", (32, 32, 1)),
        (Box(0, 255, (7, 7, 3), np.uint8), "grid", (7, 7, 3)),
        (Box(0, 1, (10, 10, 4), bool), "grid", (10, 10, 4)),
        (Box(0, 1, (4, 4, 16)), "grid", (4, 4, 16)),
        (Box(0, 1, (17, 19, 19)), "grid", (19, 19, 17)),
        (Box(0, 1, (6, 7, 12)), "grid", (6, 7, 12)),
        (Box(0, 5, (64, 64), np.uint8), "grid", (64, 64, 1)),
        (MultiBinary((6, 7)), "grid", (6, 7, 1)),
        (Box(-1e6, 1e6, (60, 50)), "vector", (3000,)),
        (Box(0, 1, (30, 10)), "vector", (300,)),
        (Box(-np.inf, np.inf, (5, 5, 2)), "vector", (50,)),
        (Tuple([Discrete(3), MultiDiscrete([2, 4])]), "vector", (9,)),
    ],
    ids=str,
)
def test_pictures_grids_and_tables_are_told_apart_and_only_pictures_lose_detail(space, kind, shape):
    space.seed(0)
    observe, sample = observer(space), space.sample()
    assert (observe.layout.kind, observe(sample).shape) == (kind, shape)
    if kind != "picture" and not isinstance(space, Tuple):
        assert sorted(observe(sample).ravel()) == sorted(np.float32(sample).ravel())


def test_a_flag_overrides_the_decision():
    board = Box(0, 9, (8, 8, 1), np.int64)
    kinds = [observer(board, how).layout.kind for how in ("picture", "vector")]
    assert kinds == ["picture", "vector"]
    cube = Box(0, 9, (5, 8, 8), np.int64)
    shapes = [Observer(cube, Frames(channels=x), 0).layout.shape for x in ("auto", "first", "last")]
    assert shapes == [(8, 8, 5), (8, 8, 5), (5, 8, 8)]
    with pytest.raises(UsageError, match="needs bounds"):
        observer(Box(-np.inf, np.inf, (50, 50)), "picture")


def test_a_dict_has_a_branch_for_each_kind_and_names_what_it_leaves_out():
    observe = observer(Dict(a=Discrete(2), map=Box(0, 9, (3, 3), int), say=Text(5)))
    frames = [observe(dict(a=i, map=np.full((3, 3), 5 + i), say="x")) for i in (0, 1)]
    parts = observe.layout.split(np.concatenate(frames)[None])
    assert parts["vector"].tolist() == [[1, 0, 0, 1]] and parts["frames"][0, 2, 2].tolist() == [
        5,
        6,
    ]
    assert "['say'] is left out" in observe.describe()
    with pytest.raises(UsageError, match="numbers"):
        observer(Text(5))


def test_combined_actions_and_their_masks_on_paper():
    actions = Actions(MultiDiscrete([2, 3], start=[5, 0]), "X")
    values = [actions.value(number).tolist() for number in range(actions.count)]
    assert values == [[5, 0], [5, 1], [5, 2], [6, 0], [6, 1], [6, 2]]
    assert actions.encode([6, 1]) == 4
    for mask in ([0, 1, 1, 0, 1], ([0, 1], [1, 0, 1]), [0, 0, 0, 1, 0, 1]):
        assert np.flatnonzero(actions.legal(mask)).tolist() == [3, 5]
    assert np.flatnonzero(Actions(MultiBinary(3), "X").legal([1, 2, 0])).tolist() == [4, 6]
    assert not Actions(MultiBinary(500), "X").layout.is_numbered


@pytest.mark.parametrize(
    ("space", "value"),
    [(Discrete(3), None), (MultiDiscrete([3, 3]), [4, 0]), (MultiDiscrete([3], start=[1]), [0])],
)
def test_a_value_that_has_no_one_hot_form_is_named(space, value):
    with pytest.raises(ValueError, match="is not in"):
        observer(space)(value)
