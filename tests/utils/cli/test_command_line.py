import os
import subprocess
import sys

import pytest

import main
from tests.helpers import ROOT, finish, start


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
