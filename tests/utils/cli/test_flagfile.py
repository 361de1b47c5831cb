import pytest

import main
from settings import UsageError

CLEAN = '--env=Pong\n--double\n--steps=500k\n--run_name="café #1"\n'
MESSY = "# mine\n\n  --env = Pong  \ndouble   # why not\n--steps 500k \\\n\t--run_name='café #1'"


@pytest.mark.parametrize("text", [CLEAN, MESSY], ids=["clean", "messy"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]
)
def test_flagfiles_as_people_save_them(tmp_path, text, newline, encoding):
    (tmp_path / "f").write_bytes(text.replace("\n", newline).encode(encoding))
    given = main.parse_flags([f"--flagfile={tmp_path / 'f'}"])
    assert given == {"env": "Pong", "double": True, "steps": 500_000, "run_name": "café #1"}


@pytest.mark.parametrize("name", ["é", "ñ€", "Ã", "größer™"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_flagfile_of_one_short_line_is_not_mistaken_for_another_encoding(
    tmp_path, name, encoding
):
    (tmp_path / "f").write_bytes(f"--run_name={name}".encode(encoding))
    assert main.parse_flags([f"--flagfile={tmp_path / 'f'}"]) == {"run_name": name}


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
