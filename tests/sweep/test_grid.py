"""What a sweep does before Ray starts."""

import http.server
import sys
import threading
from types import SimpleNamespace

import filelock
import pytest

import main
import settings
from agent.runs.command import Command
from agent.sweep import trial as trial_process
from agent.sweep.grid import make_trials, parse_axes
from tests.helpers import CARTPOLE, read_json, words
from utils.cli.trial_table import Row, print_trials
from utils.report.reference_scores import SUITES


def trials(tmp_path, *flags):
    typed = words("--mode=sweep", [f"--data_dir={tmp_path}"], *flags)
    return make_trials(Command.parse(main.parse_flags(typed)))


def folders(tmp_path, *flags):
    return [t.plan.folder.root.relative_to(tmp_path).as_posix() for t in trials(tmp_path, *flags)]


def test_every_combination_gets_the_folder_that_training_would_give_it(tmp_path):
    grid = "--sweep=env=Pong,Boxing --sweep=double=true,false --sweep=seed=0,1"
    assert folders(tmp_path, grid) == [
        f"ALE_{game}-v5/withRandomReplay{variant}/fast-seed{seed}"
        for game in ("Pong", "Boxing")
        for variant in ("DoubleDQN", "DQN")
        for seed in (0, 1)
    ]


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--sweep=steps=1k,2k", ["classic-seed0-steps=1000", "classic-seed0-steps=2000"]),
        ("--sweep=seed=0,1 --run_name=mine", ["mine-seed=0", "mine-seed=1"]),
        ("--sweep=batch_size=128,3,3.0", ["classic-seed0", "classic-batch_size=3-seed0"]),
        ("--sweep=seed=5 --seed=1 --sweep=seed=7", ["classic-seed7"]),
    ],
)
def test_trials_that_differ_never_share_a_folder_and_equal_ones_do(tmp_path, flags, names):
    assert [f.split("/")[-1] for f in folders(tmp_path, "--env=CartPole-v1", flags)] == names


def test_values_are_read_as_people_type_them():
    assert parse_axes('--Learning-Rate=1e-3, 5e-4,\ncrop="34:194,0:160", ""\nsticky=auto,0') == {
        "learning_rate": [0.001, 0.0005],
        "crop": ["34:194,0:160", ""],
        "sticky": [None, 0.0],
    }


def test_a_flagfile_can_hold_the_grid(tmp_path):
    (tmp_path / "study.txt").write_text("--sweep=seed=0,1\r\nsweep = per=on,off  # both\r\n")
    found = trials(tmp_path, CARTPOLE, [f"--flagfile={tmp_path / 'study.txt'}"], "--sweep=seed=4")
    assert [trial.label for trial in found] == ["seed=4 per=true", "seed=4 per=false"]


def test_the_suites():
    assert len(set(parse_axes("env=Atari57")["env"])) == 57
    assert len(set(SUITES["atari100k"]) & set(SUITES["atari57"])) == 26
    assert parse_axes("env=atari100k,Tennis")["env"][-2:] == ["up_n_down", "Tennis"]


def test_a_trial_takes_one_cpu_unless_it_asks_for_more(tmp_path):
    found = trials(tmp_path, "--sweep=threads=auto,4 --sweep=env_workers=auto,2")
    assert [(t.plan.record.settings.threads, t.cpus) for t in found] == [
        (1, 1), (1, 3), (4, 4), (4, 6),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "needs something to vary"),
        ("--sweep=sede=0,1", "nearest: seed"),
        ("--sweep=head=c51,c52", "head=c52: --head='c52' is not one of"),
        ("--sweep=seed", "lists no values"),
        ("--sweep=seed=0,x", "is not a number"),
        ("--sweep=data_dir=a,b", "belongs to the command"),
        ("--sweep=env=CartPole-v1,Pnog", "env=Pnog: "),
        ("--sweep=algorithm=dqn,sarsa --double", "algorithm=sarsa: --double splits"),
        ("--sweep=seed=0 --run_dir=x", "give --data_dir"),
        (f"--sweep=env=atari57 --sweep=seed={','.join(map(str, range(200)))}", "limit is 10,000"),
        ("--sweep=seed=0 --ray_address=nowhere", "neither HOST:PORT nor auto"),
        ("--sweep=seed=0 --mode=train", "--sweep needs --mode=sweep"),
        ("--dry_run --mode=play", "--dry_run needs --mode=train or --mode=sweep"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_grid_is_refused_before_anything_is_written(cli, flags, cause):
    assert cause in cli.refused("--mode=sweep", CARTPOLE, flags)
    assert not cli.data_dir.exists()


@pytest.mark.slow
def test_a_port_that_is_not_rays_is_refused_at_once(cli):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"--ray_address=127.0.0.1:{server.server_port}"
        result = cli("--mode=sweep --sweep=seed=0", CARTPOLE, address)
    assert result.status == 2 and "that port is not Ray's" in result.err


def test_a_dry_run_lists_the_needs_without_ray(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    grid = "--mode=sweep --preset=nature --sweep=replay_size=1M,10M"
    small, large, total = cli.ok(grid, "--dry_run").out.splitlines()[1:]
    # 84 x 84 bytes a frame.
    assert float(large.split()[3]) - float(small.split()[3]) == pytest.approx(9 * 7.056, rel=0.01)
    assert "2 trials" in total
    assert "pip install ray" in cli.refused(grid)
    assert not cli.data_dir.exists()


def test_runs_made_by_hand_count_as_done_until_the_question_changes(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    flags = f"{CARTPOLE} --steps=200 --eval_episodes=2"
    for seed in (0, 1):
        run = cli.train(flags, f"--seed={seed}")
        cli.ok(f"--mode=evaluate --run_dir={run} --episodes=2")
    sweep = f"--mode=sweep {flags} --sweep=seed=1"
    out = cli.ok(sweep).out
    assert f"done   200/200  {read_json(run / 'evaluation.json')['mean']:.1f}" in out
    assert "a report on 1 run:" in out
    for change in ("--steps=400", "--eval_episodes=3", "--eval_epsilon=0.5"):
        assert " waiting " in cli.ok(sweep, change, "--dry_run").out


def test_a_score_of_games_cut_short_is_marked(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    flags = f"{CARTPOLE} --steps=200 --eval_episodes=2 --eval_max_frames=5"
    cli.ok(f"--mode=evaluate --run_dir={cli.train(flags)} --episodes=2")
    assert "200/200  5.0 (cut short)" in cli.ok(f"--mode=sweep {flags} --sweep=seed=0").out


def test_a_run_past_the_budget_is_not_taken_for_a_trial(cli):
    cli.train(CARTPOLE, "--steps=200")
    assert "is at step 200" in cli.refused("--mode=sweep --sweep=seed=0,1 --steps=100", CARTPOLE)


def test_the_next_job_takes_over_a_sweep_that_was_only_begun(cli, tmp_path):
    cli.train(CARTPOLE, "--steps=200 --seed=1")
    flags = CARTPOLE, f"--in_dir={cli.data_dir}"
    found = trials(tmp_path / "next", *flags, "--sweep=seed=0,1")
    assert [trial.plan.is_new for trial in found] == [True, False]
    with pytest.raises(settings.UsageError, match="holds no run of this sweep"):
        trials(tmp_path / "next", *flags, "--sweep=seed=2,3")


def test_a_trial_waits_for_the_runs_lock(tmp_path, monkeypatch):
    lock = filelock.FileLock(tmp_path / ".lock")
    lock.acquire()
    monkeypatch.setattr(trial_process, "time", SimpleNamespace(sleep=lambda _: lock.release()))
    flags = main.parse_flags(words(CARTPOLE, f"--steps=16 --run_dir={tmp_path}"))
    trial_process.train_once_unlocked(Command.parse(flags))
    assert not lock.is_locked
    assert read_json(tmp_path / "status.json")["state"] == "finished"


def test_labels_are_not_markup(capsys):
    print_trials([Row("init_pattern=[bold]c[/x]", "done", 1000, 2000, None, "")])
    assert capsys.readouterr().out.splitlines()[1].split() == [
        "init_pattern=[bold]c[/x]", "done", "1,000/2,000", "-",
    ]  # fmt: skip
