"""The agents that come with qarcade."""

import numpy as np
import pytest

import qarcade
from tests.helpers import QUIET, ROOT, play_variables, read_csv, read_json, snapshot
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.saver import in_half_precision, read_tensors
from utils.report.reference_scores import human_normalized

SUITE = [
    "Asterix",
    "BattleZone",
    "Boxing",
    "Breakout",
    "CrazyClimber",
    "Freeway",
    "KungFuMaster",
    "MsPacman",
    "Pong",
    "RoadRunner",
]


def test_the_pong_agent_plays_well_and_writes_only_to_the_data_folder(cli):
    before = snapshot(qarcade.PRETRAINED)
    cli.ok("--mode=play --pretrained --eval_max_frames=2000")
    (game,) = read_csv(cli.data_dir / "pretrained/Pong/play.csv")
    assert float(game["score"]) >= -3, "random play has lost about 12 points by then"
    assert list(cli.data_dir.rglob("*.mp4"))
    qarcade.evaluate(qarcade.PRETRAINED, data_dir=cli.data_dir, episodes=1, eval_max_frames=40)
    assert read_json(cli.data_dir / "pretrained/Pong/evaluation.json")["episodes"] == 1
    assert snapshot(qarcade.PRETRAINED) == before


def test_a_games_agent_plays_that_game_and_writes_only_to_the_data_folder(cli):
    before = snapshot(qarcade.pretrained("Breakout"))
    cli.ok("--mode=play --pretrained --env=breakout --eval_max_frames=2000")
    (game,) = read_csv(cli.data_dir / "pretrained/Breakout/play.csv")
    assert float(game["score"]) >= 7, "random play scores under 2"
    assert len(list(cli.data_dir.glob("pretrained/Breakout/**/*.mp4"))) == 1
    assert snapshot(qarcade.pretrained("Breakout")) == before


def test_each_game_of_the_suite_has_an_evaluated_agent_and_all_fit_in_15_mb():
    folders = [qarcade.pretrained(f"ALE/{game}-v5") for game in SUITE]
    for game, folder in zip(SUITE, folders, strict=True):
        evaluation = read_json(folder / "evaluation.json")
        assert evaluation["protocol"]["env"] == f"ALE/{game}-v5"
        assert evaluation["step"] == PlayCheckpoints(folder / "graphVars/play").load("latest")[0]
        assert human_normalized(evaluation["game"], evaluation["mean"]) > 0
    sizes = [len(x) for folder in folders for x in snapshot(folder).values()]
    assert sum(sizes) < 15e6


@pytest.mark.parametrize("env", ["Pong", "pong", "PongNoFrameskip-v4"])
def test_any_spelling_of_a_game_means_its_one_agent(env):
    assert qarcade.pretrained(env) == qarcade.pretrained("ALE/Pong-v5") == qarcade.PRETRAINED


@pytest.mark.parametrize("env", ["Seaquest", "CartPole-v1", "ALE/Qbert-v5"])
def test_any_other_game_gets_the_list(cli, env):
    assert ", ".join(SUITE) in cli.refused(f"--mode=play --pretrained --env={env}")


def test_half_precision_is_numpys_rounding():
    weights = PlayCheckpoints(ROOT / "tests/fixtures/version-1/pong/graphVars/play").load("latest")[
        1
    ]
    halved = in_half_precision(weights)
    assert sum(map(len, halved.values())) < 0.55 * sum(map(len, weights.values()))
    rounded = {name: x.astype("f2").astype("f4") for name, x in read_tensors(weights).items()}
    np.testing.assert_equal(read_tensors(halved), rounded)


@pytest.mark.slow
def test_a_shipped_agent_exports_and_trains_on(cli, tmp_path):
    import onnxruntime

    folder = qarcade.pretrained("Breakout")
    policy = qarcade.load_policy(folder)
    state, _ = policy.make_env().reset(seed=0)
    exported = onnxruntime.InferenceSession(qarcade.export(folder, tmp_path / "agent.onnx"))
    (q,) = exported.run(["q_values"], {"frames": state[None]})
    np.testing.assert_allclose(q[0], policy.q_values(state), atol=1e-4)

    hint = cli.refused("--pretrained --env=Breakout")
    assert hint.endswith(f"--init_from={folder}")
    run = cli.train(f"--init_from={folder} --env=Breakout --dueling --num_envs=2 --steps=2", QUIET)
    ours, theirs = play_variables(run), play_variables(folder)
    hidden_layers = [name for name in theirs if "output" not in name]
    assert len(hidden_layers) > 10
    for name in hidden_layers:
        np.testing.assert_equal(ours[name], theirs[name])


def test_the_walker_walks(tmp_path):
    result = qarcade.evaluate(qarcade.pretrained("Walker2d"), data_dir=tmp_path, episodes=3)
    assert result["mean"] > 2000, "standing still for a whole episode scores 1,000"
