import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from matplotlib.figure import Figure

from agent.envs import ids
from agent.runs.command import Command
from agent.runs.new_settings import resolve
from agent.runs.recipes import explain
from tests.helpers import PONG, ROOT, read_csv, read_json
from utils.report import plots
from utils.report.runs import read_runs
from utils.report.statistics import mean_interval
from utils.run_folder import run_record
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord
from utils.system import files


def fake_run(
    root, name, score, env="ALE/Pong-v5", epsilon=0.01, state="finished", step=300, **flags
):
    folder = RunFolder(root / name)
    rules = dict(env=env, sticky=ids.parse(env).sticky, frame_skip=ids.parse(env).frame_skip)
    making = {name: flags.pop(name) for name in ("wrappers", "env_kwargs") if name in flags}
    new = resolve(Command.parse({"preset": "tiny"} | rules | flags).flags)
    making = Command.parse(making).flags
    RunRecord(replace(new.settings, **making), changed=[*new.changed, *making]).write(folder)
    run_record.write_status(folder, state, step)
    rows = "".join(f"{t},{score * t / 300},{t / 10}\n" for t in range(100, step + 1, 100))
    folder.log_file.write_text(f"step,score,seconds\n{rows}")
    protocol = {"env": env, "epsilon": epsilon, "seed": flags.get("seed", 0)}
    evaluation = {"mean": score, "scores": [score], "step": step, "protocol": protocol}
    files.write_json(folder.evaluation_file, evaluation)
    return folder


def test_only_runs_that_differ_in_nothing_but_their_seed_are_pooled(cli):
    for seed, score in enumerate([1, 2, 6]):
        fake_run(cli.data_dir, f"plain{seed}", score, seed=seed)
    fake_run(cli.data_dir, "double", 10, double=True)
    fake_run(cli.data_dir, "other protocol", 11, seed=3, epsilon=0.5)
    fake_run(cli.data_dir, "longer", 12, seed=4, step=400)
    fake_run(cli.data_dir, "the copy of plain0", 1)
    cli.ok("--mode=report")
    rows = read_csv(cli.data_dir / "report/scores.csv")
    assert list(rows[0])[:8] == [
        "env",
        "double",
        "step",
        "seeds",
        "mean",
        "low",
        "high",
        "protocol",
    ]
    means = {row["mean"]: row["seeds"] for row in rows}
    assert means == {"3": "0 1 2", "10": "0", "11": "3", "12": "4", "1": "0"}
    assert [(row["min"], row["max"]) for row in rows if row["mean"] == "3"] == [("1", "6")]


@pytest.mark.parametrize(
    ("seeds", "said"),
    [(3, ["needs 10 seeds", "too few seeds: needs 4 of each"]), (4, ["needs 10 seeds", ">better<"]),
     (10, [">0.534 to 8.47<", ">better<"])],
)  # fmt: skip
def test_the_page_claims_only_what_the_seeds_allow_and_says_how_many_it_needs(cli, seeds, said):
    for seed in range(seeds):
        fake_run(cli.data_dir, f"plain{seed}", seed, seed=seed)
        fake_run(cli.data_dir, f"double{seed}", 10 + seed, seed=seed, double=True)
    page = page_of(cli)
    assert all(text in page for text in said) and ("needs 10" in page) == (seeds < 10)
    for name in ("scores", "curves", "iqm"):
        rows = read_csv(cli.data_dir / f"report/{name}.csv")
        assert {bool(row["low"]) for row in rows} == {seeds == 10}


def test_unused_settings_part_no_seeds_and_labels_omit_what_a_variant_implies(cli):
    fake_run(cli.data_dir, "a", 1, rollout_steps=8)
    fake_run(
        cli.data_dir, "b", 3, seed=1, atoms=7, rmsprop_decay=0.5, lr_stairs=3, split_streams=True
    )
    fake_run(cli.data_dir, "c", 5, algorithm="pqn")
    fake_run(cli.data_dir, "d", 7, algorithm="pqn", q_lambda=0.5)
    fake_run(cli.data_dir, "e", 9, noisy=True)
    cli.ok("--mode=report")
    rows = read_csv(cli.data_dir / "report/iqm.csv")
    assert {row["variant"]: row["runs"] for row in rows} == {
        "DQN (tiny)": "2",
        "PQN (fast_pqn)": "1",
        "PQN (fast_pqn, q_lambda=0.5)": "1",
        "DQN noisy (tiny)": "1",
    }


def test_a_report_on_some_runs_leaves_out_the_others_notes(cli):
    fake_run(cli.data_dir, "wanted", 1)
    fake_run(cli.data_dir, "unwanted", 1, state="paused", seed=1)
    assert "unwanted: paused" in cli.ok("--mode=report").err
    assert not cli.ok("--mode=report --seed=0").err
    assert "unwanted" not in (cli.data_dir / "report/index.html").read_text()


def test_the_interquartile_mean_across_games_on_paper(cli):
    games = {"ALE/Pong-v5": (-20.7, 14.6), "ALE/Breakout-v5": (1.7, 30.5)}
    for (env, (random, human)), levels in zip(games.items(), [(0, 0.4), (1, 9)], strict=True):
        for seed, level in enumerate(levels):
            fake_run(
                cli.data_dir, f"{env}/{seed}", random + level * (human - random), env, seed=seed
            )
    fake_run(cli.data_dir, "not one of the 57", 500, "CartPole-v1")
    cli.ok("--mode=report")
    (row,) = read_csv(cli.data_dir / "report/iqm.csv")
    assert (row["games"], row["runs"]) == ("breakout pong", "4")
    assert float(row["iqm"]) == pytest.approx(0.7)
    assert "needs 5 seeds" in (cli.data_dir / "report/index.html").read_text()
    assert len(list((cli.data_dir / "report").glob("*.png"))) == 8


def test_a_curve_is_the_mean_of_its_seeds_and_no_run_is_extended(tmp_path):
    fake_run(tmp_path, "a", 3, step=200)
    fake_run(tmp_path, "b", 9, seed=1)
    curve = plots.curve(read_runs(tmp_path, explain)[0], by_time=False)
    assert (curve.x[0], *curve.by_seed[:, 0], curve.mean[0]) == (100, 1, 3, 2)
    assert (curve.x[-1], curve.mean[-1], curve.seeds[-1]) == (300, 6, 1)


def test_a_band_is_the_interval_of_the_mean_and_fewer_seeds_are_drawn_one_by_one(tmp_path):
    for seed in range(10):
        fake_run(tmp_path, str(seed), 3 * seed, seed=seed, step=300 if seed else 200)
    curve, axes = plots.curve(read_runs(tmp_path, explain)[0], by_time=False), Figure().subplots()
    assert (curve.low[0], curve.high[0]) == pytest.approx(mean_interval(range(10)))
    plots.draw_curve(axes, curve, {"color": "red"})
    seeds, band = axes.collections
    assert band.get_paths()[0].vertices[:, 0].max() <= 200
    assert sum(len(line) > 0 and line[0, 0] > 200 for line in seeds.get_segments()) == 9


def test_a_curve_breaks_and_thins_where_a_faster_seed_has_finished(tmp_path):
    fake_run(tmp_path, "fast", 0).log_file.write_text("step,score,seconds\n1,8,0\n300,8,60\n")
    slow = fake_run(tmp_path, "slow", 0, seed=1)
    slow.log_file.write_text("step,score,seconds\n1,2,0\n300,2,120\n")
    axes = Figure().subplots()
    plots.draw_curve(
        axes, plots.curve(read_runs(tmp_path, explain)[0], by_time=True), {"color": "red"}
    )
    both, one = axes.lines
    assert (set(both.get_ydata()), set(one.get_ydata())) == ({5}, {2})
    assert both.get_xdata()[-1] <= 1 < one.get_xdata()[0]
    assert one.get_linewidth() < both.get_linewidth()


def test_a_seed_whose_last_game_ends_early_stays_in_the_mean(tmp_path):
    fake_run(tmp_path, "a", 3, step=300).log_file.write_text("step,score,seconds\n100,2,10\n")
    fake_run(tmp_path, "b", 9, step=300, seed=1)
    curve = plots.curve(read_runs(tmp_path, explain)[0], by_time=False)
    assert (curve.x[-1], curve.mean[-1], curve.seeds[-1]) == (300, (2 + 6) / 2, 2)


def test_live_and_broken_runs_are_named_and_names_stay_text(cli):
    name = '=1+1 <script>alert(1)<script> $x_$, "é"'
    fake_run(cli.data_dir, name, 1, layers="8", init_from="$\\frac{$")
    live = fake_run(cli.data_dir, "live", 2, state="running", seed=1)
    live.log_file.write_text(live.log_file.read_text() + "oops,,\n400,")
    fake_run(cli.data_dir, "bad settings", 3).settings_file.write_text("{")
    fake_run(cli.data_dir, "bad evaluation", 6, seed=2).evaluation_file.write_text("[]")
    fake_run(cli.data_dir, "no log", 3, seed=3).log_file.unlink()
    cli.ok("--mode=report")
    page = (cli.data_dir / "report/index.html").read_text()
    for note in (
        "live</code>: died",
        "live</code>: 1 rows",
        "bad settings</code>: left out",
        "bad evaluation</code>: evaluation.json",
        "no log</code>: no finished",
    ):
        assert note in page
    rows = {row["run"]: row for row in read_csv(cli.data_dir / "report/runs.csv")}
    assert rows.keys() == {f"'{name}", "live", "bad evaluation", "no log"}
    assert rows["bad evaluation"]["score"] == "4"


def test_the_report_does_not_import_tensorflow(tmp_path):
    fake_run(tmp_path, "a", 1)
    script = "import sys, main; sys.modules['tensorflow'] = None; sys.exit(main.main())"
    command = [sys.executable, "-c", script, "--mode=report", f"--data_dir={tmp_path}"]
    subprocess.run(command, cwd=ROOT, check=True)
    assert (tmp_path / "report/index.html").exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_moved_report_opens_offline_and_its_video_plays(cli, tmp_path):
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=alert(1)> #1?"
    cli.ok(PONG, "--steps=140", [f"--run_name={name}"])
    cli.ok("--mode=play --episodes=1")
    cli.ok(f"--mode=report --out={tmp_path}/out")
    shutil.rmtree(cli.data_dir)
    page_file = (tmp_path / "out").rename(tmp_path / "moved") / "index.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_file.as_uri())
        page.evaluate("document.querySelector('video').play()")
        page.wait_for_function("document.querySelector('video').currentTime > 0.5")
        assert page.evaluate("document.querySelector('video').videoHeight") == 840
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [540] * 2
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert name in page.inner_text("figcaption")
        assert all(url.startswith(("file:", "data:")) for url in requests)


def page_of(cli):
    cli.ok("--mode=report")
    return (cli.data_dir / "report/index.html").read_text()


def test_published_curves_are_drawn_only_under_their_rules(cli):
    fake_run(cli.data_dir, "sticky", 1)
    assert "Grey: google/dopamine" in page_of(cli)
    fake_run(cli.data_dir, "not", 1, sticky=0.0)
    assert "not drawn, as sticky is 0 here and 0.25 there" in page_of(cli)


def test_a_finished_run_is_never_called_broken_and_its_seed_is_no_count(cli):
    fake_run(cli.data_dir, "short", 1).log_file.write_text("step,score,seconds\n")
    page = page_of(cli)
    assert "Broken" not in page and "not finished" not in page and "1 (seed 0)" in page


def test_games_cut_short_get_no_human_normalised_score(cli):
    run = cli.train(PONG, "--steps=20 --max_frames=108000")
    short = cli.ok("--mode=evaluate --episodes=2 --eval_max_frames=40").out
    assert "Human-normalised: withheld, as 2 of its episodes were cut short at 40 frames" in short
    assert read_json(run / "evaluation.json")["human_normalized"] is None
    assert "not compared" in short and "(cut short)" in cli.ok("--mode=list").out
    page = page_of(cli)
    assert "Across games" not in page and "2 episodes were cut off" in page
    whole = cli.ok("--mode=evaluate --episodes=1").out
    evaluation = read_json(run / "evaluation.json")
    assert evaluation["human_normalized"] == pytest.approx((evaluation["mean"] + 20.7) / 35.3)
    assert "Published at 250,000 steps: C51 -20." in whole and "Across games" in page_of(cli)


@pytest.mark.parametrize(
    ("played", "trained", "shown"),
    [([10], [5, 200], 200), ([300], [200], 300), ([], [5], None)],
)
def test_the_video_is_the_newest_agents_and_never_an_untrained_ones(
    tmp_path, played, trained, shown
):
    run = fake_run(tmp_path, "a", 1)
    for folder, steps in ((run.playing_videos, played), (run.training_videos, trained)):
        for step in steps:
            files.write_atomically(folder / f"step-{step:09d}-score-1.mp4", b"")
    video = read_runs(tmp_path, explain)[0][0].video
    assert (video and int(video.name.split("-")[1])) == shown


def test_the_probability_of_improvement_on_paper(cli):
    scores = {"ALE/Pong-v5": ([1, 4], [2, 4]), "CartPole-v1": ([10, 20], [30, 40])}
    for env, by_variant in scores.items():
        for double, seeds in enumerate(by_variant):
            for seed, score in enumerate(seeds):
                name = f"{env}/{double}{seed}"
                fake_run(cli.data_dir, name, score, env, seed=seed, double=bool(double))
    fake_run(cli.data_dir, "longer", 99, step=900, per=True)
    cli.ok("--mode=report")
    (row,) = read_csv(cli.data_dir / "report/improvement.csv")
    assert (row["agent"], row["beats"], row["envs"]) == ("DQN double (tiny)", "DQN (tiny)", "2")
    assert float(row["low"]) < 0.5 < float(row["probability"]) == (2.5 / 4 + 1) / 2
    assert row["verdict"] == "too few seeds: needs 3 of each"


def test_agents_that_differ_only_in_what_an_env_settles_are_named_and_compared(cli):
    fake_run(cli.data_dir, "with", 500, "CartPole-v1", normalize=True)
    fake_run(cli.data_dir, "without", 100, "CartPole-v1", normalize=False)
    fake_run(cli.data_dir, "behind", 90, "CartPole-v1", normalize=False, seed=1, step=290)
    cli.ok("--mode=report")
    rows = read_csv(cli.data_dir / "report/improvement.csv")
    pairs = {(row["agent"], row["beats"]) for row in rows}
    assert pairs == {("DQN (tiny)", "DQN (tiny, nonormalize)")}


def test_a_new_report_leaves_none_of_the_last_ones_comparisons_beside_it(cli):
    for env in ("ALE/Pong-v5", "ALE/Breakout-v5", "CartPole-v1"):
        fake_run(cli.data_dir, env, 5, env)
    cli.ok("--mode=report")
    comparisons = [cli.data_dir / "report" / name for name in ("iqm.csv", "profiles.png")]
    assert all(path.exists() for path in comparisons)
    cli.ok("--mode=report --env=CartPole-v1")
    assert not any(path.exists() for path in comparisons)
