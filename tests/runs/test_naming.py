import pytest

from agent.runs.naming import default_run_name, variant_path
from agent.runs.new_settings import resolve as resolve_fully
from agent.runs.presets import PRESETS
from tests.helpers import resolve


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
    path = variant_path(resolve(flags | {"env": "ALE/Pong-v5"}))
    assert path.as_posix() == f"ALE_Pong-v5/{folder}"


def run_name(**given):
    return default_run_name(resolve_fully(given))


def test_a_runs_name_lists_only_what_differs_from_the_preset():
    assert run_name(double=True, steps=5, batch_size=PRESETS["fast"]["batch_size"]) == "fast-seed0"
    assert (
        run_name(seed=3, n_step=2, learning_rate=5e-4) == "fast-learning_rate=0.0005-n_step=2-seed3"
    )


def test_heads_that_share_a_folder_get_different_names():
    assert variant_path(resolve({"head": "scalar"})) == variant_path(resolve({}))
    names = [run_name(head=head) for head in ("scalar", "hl_gauss", "c51")]
    assert names == ["fast-head=scalar-seed0", "fast-seed0", "fast-seed0"]


def test_long_or_awkward_names_are_hashed_and_stay_distinct():
    many = dict(n_step=2, batch_size=7, replay_size=999, learning_starts=11, train_freq=5, atoms=9)
    names = [run_name(**many, v_max=v) for v in (3.0, 4.0)]
    names += [run_name(init_from=path) for path in ("a/b", "a_b", "A/b")]
    assert len({name.lower() for name in names}) == 5
    assert all(len(name) < 90 and "/" not in name for name in names)
