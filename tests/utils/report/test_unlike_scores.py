"""The report keeps the env's own scores apart from shaped ones."""

from agent.runs.recipes import explain
from tests.helpers import read_csv, read_json
from tests.utils.report.test_report import fake_run
from utils.report import groups
from utils.report.runs import read_runs
from utils.system import files

OWN = "step,score,seconds,shaped_return\n100,1,1,50\n300,1,2,50\n"


def mountain_car(root, name, log="", evaluation=(), **flags):
    folder = fake_run(root, name, 9, "MountainCar-v0", **flags)
    if log:
        folder.log_file.write_text(log)
    files.write_json(folder.evaluation_file, read_json(folder.evaluation_file) | dict(evaluation))


def test_only_scores_on_one_scale_share_an_axis_or_a_mean(cli):
    root, shaping, own = cli.data_dir, {"wrappers": "ClipReward"}, {"shaped_return": 50}
    mountain_car(root, "plain")
    mountain_car(root, "arguments", env_kwargs='{"goal_velocity": 1}')
    mountain_car(root, "own", OWN, own, **shaping)
    mountain_car(root, "shaped", seed=1, **shaping)
    mountain_car(root, "resumed", OWN.replace("100,1,1,50", "100,50,1,"), own, seed=2, **shaping)
    for seed in (0, 1):
        ended = own | {"ended_by_wrappers": seed}
        mountain_car(root, f"short{seed}", OWN, ended, seed=seed, wrappers="TimeLimit")
    runs, _ = read_runs(root, explain)
    axes = {frozenset(r.name for r in same) for same in groups.group_by(runs, groups.axis).values()}
    expected = [{"plain", "own", "resumed"}, {"arguments"}, {"shaped"}, {"short0", "short1"}]
    assert axes == set(map(frozenset, expected))
    assert [run.scores.tolist() for run in runs if run.name == "resumed"] == [[1]]
    cli.ok("--mode=report")
    rows = [row for row in read_csv(root / "report/scores.csv") if "Clip" in row["protocol"]]
    assert {row["seeds"]: "shaped" in row["protocol"] for row in rows} == {"0 2": False, "1": True}
    assert len(list(root.glob("report/curves-*.png"))) == 4


def test_seeds_are_pooled_though_auto_gave_them_different_numbers_of_games(cli):
    for seed, count in enumerate((30, 120)):
        mountain_car(cli.data_dir, f"seed{seed}", evaluation={"scores": [9] * count}, seed=seed)
    assert len(groups.score_groups(read_runs(cli.data_dir, explain)[0])) == 1
