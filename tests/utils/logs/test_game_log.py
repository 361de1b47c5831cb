"""What a finished game leaves in log.csv and in TensorBoard."""

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agent.envs.vector import FinishedGame
from tests.helpers import CARTPOLE, QUIET, read_csv


def plotted_steps(run):
    events = EventAccumulator(str(run / "summaries/train")).Reload()
    return [point.step for point in events.Scalars("episode/reward")]


def test_one_step_games_all_get_a_row_and_a_sample_gets_a_point(cli):
    flags = "--env=tests.toy_envs:Jackpot-v0 --num_envs=4", QUIET
    cli.ok(*flags, "--steps=240")
    run = cli.train(*flags, "--steps=420")
    assert [int(row["episode"]) for row in read_csv(run / "log.csv")] == [*range(1, 421)]
    assert plotted_steps(run) == [*range(1, 101), 200, 300, 400]


def test_games_of_four_steps_all_get_a_point(cli):
    run = cli.train("--env=tests.toy_envs:Counter-v0 --num_envs=4 --steps=640", QUIET)
    rows = read_csv(run / "log.csv")
    assert plotted_steps(run) == [int(row["step"]) for row in rows] and len(rows) == 160
    assert "shaped_return" not in rows[0]


def test_a_shaped_return_gets_a_column(cli, monkeypatch):
    doubled = property(lambda game: 2 * game.score, lambda game, value: None)
    monkeypatch.setattr(FinishedGame, "shaped_return", doubled, raising=False)
    rows = read_csv(cli.train(CARTPOLE, "--steps=240") / "log.csv")
    assert rows and all(float(row["shaped_return"]) == 2 * float(row["score"]) for row in rows)
