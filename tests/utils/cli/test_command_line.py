import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

import main
from tests.helpers import CARTPOLE, ROOT, finish, read_csv, start


@pytest.mark.parametrize("text", ["1e6", "1_000_000", "1000k", "1M", "1m", "1,000,000", " 1.0E6 "])
def test_counts_as_people_type_them(text):
    assert main.parse_flags(["--steps", text]) == {"steps": 1_000_000}


def test_other_spellings():
    flags = ["--HEAD=C51", "--nodouble", "--per=Yes", "--learning-rate=1e-3", "--run_name=A b"]
    expected = dict(head="c51", double=False, per=True, learning_rate=0.001, run_name="A b")
    assert main.parse_flags(flags) == expected


def test_help_imports_nothing_heavy():
    script = "import main, sys; main.main(['--help']); print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    *text, modules = result.stdout.splitlines()
    assert "Learning:" in text and any("[agent steps;" in line for line in text)
    assert not {"tensorflow", "ale_py", "gymnasium"} & set(modules.split())


def test_a_closed_pipe_leaves_the_exit_status_alone():
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    process = start("--help", stdout=writer, env=buffered)
    os.close(writer)
    result = finish(process)
    assert (result.status, result.err) == (0, "")


@pytest.mark.parametrize("filler", ["x", "x ", "9"])
def test_a_huge_value_gets_a_short_line(cli, filler):
    for flag in ("env", "head", "layers", "steps", "crop", "run_dir", "flagfile", "checkpoint"):
        assert len(cli.refused([f"--{flag}={filler * 200_000}"])) < 1000
    assert len(cli.refused([filler * 200_000])) < 1000


@pytest.mark.slow
def test_training_needs_no_standard_streams(tmp_path):
    flags = CARTPOLE, f"--steps=400 --run_dir={tmp_path}"
    assert finish(start(*flags, preexec_fn=lambda: os.closerange(0, 3))).status == 0
    assert read_csv(tmp_path / "log.csv")


def test_a_ctrl_c_that_a_library_turns_into_its_own_error_is_still_quiet(cli, monkeypatch):
    def interrupted_import(name):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialization failed") from None

    monkeypatch.setattr(main, "importlib", SimpleNamespace(import_module=interrupted_import))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    result = cli("--mode=play")
    signal.signal(signal.SIGINT, before)
    assert (result.status, result.err) == (130, "")
