import os
import subprocess
import sys

import pytest

import main
from settings import UsageError
from tests.helpers import CARTPOLE, ROOT, finish, start
from utils import machine


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--double False", "stray word 'False'"),
        ("--mode train extra", "stray word 'extra'"),
        ("--mode=trian", "is not one of train"),
        ("--dueling=maybe", "neither true nor false"),
        ("--dubble", "nearest: --double"),
        ("--run_name --double", "needs a value"),
        ("--steps", "needs a value"),
        ("--steps=0", "not between"),
        ("--steps=1.5", "whole number"),
        ("--steps=1e999", "not between"),
        ("--learning_rate=nan", "not a number"),
        ("--learning_rate=0,001", "not a number"),
        ("--discount=1.5", "not between 0 and 1"),
        ("--num_envs=1M", "not between 1 and 1,024"),
        ("--env=Breakuot", "nearest: Breakout"),
        ("--env=", "no environment"),
        ("--env=Pong-v3", "does not exist"),
        ("--env=Pendulum-v1", "only discrete actions"),
        ("--env=CartPole-v1 --network=nature", "no images"),
        ("--env=CartPole-v1 --augment_shift=4", "needs images"),
        ("--env=CartPole-v1 --sticky=0.25", "for Atari"),
        ("--eval_env=Breakout", "not a spelling"),
        ("--network=nature --frame_size=20", "raise --frame_size"),
        ("--layers=32@8x4/4", "neither a convolution"),
        ("--layers=9999,9999,9999,9999", "the limit is"),
        ("--crop=0:500,0:10", "not within"),
        ("--batch_size=64 --replay_size=10", "larger than"),
        ("--replay_size=1e9", "lower --replay_size"),
        ("--run_name=../up", "one folder name"),
        ("--in_dir=/nowhere", "holds no run"),
        ("--flagfile=/nowhere", "cannot read"),
        ("--algorithm=sarsa --double", "no maximum"),
        ("--algorithm=sarsa --per", "needs a replay"),
        ("--algorithm=sarsa --munchausen", "pick one"),
        ("--algorithm=pqn --n_step=3", "--q_lambda"),
        ("--algorithm=pqn --head=c51", "needs a distribution"),
        ("--preset=pqn --double", "target network"),
        ("--patience=2 --eval_freq=0", "need evaluations"),
        ("--mode=play", "there is no run"),
        ("--mode=play --checkpoint=newest", "not latest, best or a step"),
        ("--mode=report", "no readable run"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, flags, cause):
    assert cause in cli.refused(flags)
    assert not cli.data_dir.exists()


@pytest.mark.parametrize("text", ["1e6", "1_000_000", "1000k", "1M", "1m", "1,000,000", " 1.0E6 "])
def test_counts_as_people_type_them(text):
    assert main.parse_flags(["--steps", text]) == {"steps": 1_000_000}


def test_other_spellings():
    flags = ["--HEAD=C51", "--nodouble", "--per=Yes", "--learning-rate=1e-3", "--run_name=A b"]
    expected = dict(head="c51", double=False, per=True, learning_rate=0.001, run_name="A b")
    assert main.parse_flags(flags) == expected


CLEAN = '--env=Pong\n--double\n--steps=500k\n--run_name="café #1"\n'
MESSY = "# mine\n\n  --env = Pong  \ndouble   # why not\n--steps 500k \\\n\t--run_name='café #1'"


@pytest.mark.parametrize("text", [CLEAN, MESSY], ids=["clean", "messy"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_flagfiles_as_people_save_them(tmp_path, text, newline, encoding):
    (tmp_path / "f").write_bytes(text.replace("\n", newline).encode(encoding))
    given = main.parse_flags([f"--flagfile={tmp_path / 'f'}"])
    assert given == {"env": "Pong", "double": True, "steps": 500_000, "run_name": "café #1"}


def test_the_command_line_beats_a_flagfile_wherever_it_stands(tmp_path):
    (tmp_path / "outer").write_text("--seed=1\n--flagfile=inner\n")
    (tmp_path / "inner").write_text("--n_step=2\n")
    given = main.parse_flags(["--seed=5", "--flagfile", str(tmp_path / "outer")])
    assert given == {"seed": 5, "n_step": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("--double\n\n--steps=many\n", r"f:3: --steps='many'"),
        ("--dubble\n", "f:1: there is no flag"),
        ("--double --per\n", "f:1: put each flag"),
        ("\n<html>\n", "f:2: '<html>'"),
        ("--flagfile=f\n", "includes itself"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=range(6),
)
def test_a_bad_flagfile_names_its_line(tmp_path, text, cause):
    (tmp_path / "f").write_text(text)
    with pytest.raises(UsageError, match=cause):
        main.parse_flags([f"--flagfile={tmp_path / 'f'}"])


def test_help_imports_nothing_heavy():
    script = "import main, sys; main.main(['--help']); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    *text, modules = result.stdout.splitlines()
    assert "Learning:" in text and any("[agent steps;" in line for line in text)
    assert not {"tensorflow", "numpy", "gymnasium"} & set(modules.split())


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "900000000", "job/memory.stat": "anon 100000000",
                          "job/step/memory.max": "max", "job/cpu.max": "50000 100000"}),
        ("4:memory:/\n3:cpu,cpuacct:/", {"memory/memory.limit_in_bytes": "800000000",
                                        "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                                        "cpu,cpuacct/cpu.cfs_period_us": "100000"}),
    ],
    ids=["cgroup v2", "cgroup v1"],
)  # fmt: skip
def test_a_containers_limits_count(cli, tmp_path, monkeypatch, own, limits):
    for name, text in (limits | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert machine.cpu_count() == 1
    line = cli.refused("--preset=nature")
    assert "needs 7.8 GB" in line and "0.8 GB is available" in line and "--replay_size" in line


def test_an_unusable_data_folder_is_named(cli):
    cli.data_dir.write_text("a file")
    assert "cannot write to" in cli.refused(CARTPOLE)


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--checkpoint=best --gif", "this command makes no use of --checkpoint, --gif"),
        ("--crop=0:9,0:9 --noop_max=3", "this env makes no use of --crop, --noop_max"),
        ("--lr_schedule=constant --lr_steps=9", "this variant makes no use of --lr_steps"),
    ],
)
def test_a_flag_that_does_nothing_is_named(cli, flags, warning):
    assert cli.ok(CARTPOLE, "--steps=8", flags).err == f"warning: {warning}\n"


def test_evaluation_checks_its_flags_before_it_plays(cli, tmp_path):
    cli.train(CARTPOLE, "--steps=8")
    assert "give --episodes" in cli.ok("--mode=evaluate --eval_episodes=2").err
    (tmp_path / "results.txt").write_text("mine")
    result = cli(f"--mode=evaluate --out={tmp_path}/results.txt")
    assert (result.status, result.out) == (2, "") and "cannot write" in result.err


def test_an_env_module_that_has_one_of_our_names_is_named_as_the_cause(cli, tmp_path, monkeypatch):
    (tmp_path / "utils.py").touch()
    monkeypatch.chdir(tmp_path)
    assert "please rename yours" in cli.refused("--env=utils:Mine-v0")


def test_a_closed_pipe_leaves_the_exit_status_alone():
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    process = start("--help", stdout=writer, env=buffered)
    os.close(writer)
    result = finish(process)
    assert (result.status, result.err) == (0, "")
