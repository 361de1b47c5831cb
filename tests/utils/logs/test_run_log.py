"""Nothing that the user or the run wrote to a log is ever lost."""

import re
import shutil
from pathlib import Path

import pytest

from tests.helpers import CARTPOLE, ROOT, logged_games, read_csv
from utils.logs.run_log import RunLog

SAVES = {
    "semicolons": lambda t: t.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode(),
    "a column": lambda t: re.sub(r"(?m)^(?=.)", '"my, notes",', t).encode(),
    "step last": lambda t: re.sub(r"(?m)^(\w+),(.*)", r"\2,\1", t).encode(),
    "Step": lambda t: t.replace("step,", "Step,", 1).encode("utf-8-sig"),
    "no last newline": lambda t: t.rstrip().encode(),
    "a title, in UTF-16": lambda t: f"My run\n\n{t}".replace(",", "\t").encode("utf-16"),
}


def report(cli, run):
    cli.ok(f"--mode=report --run_dir={run}")
    return [(run / "report" / name).read_text() for name in ("curves.csv", "scores.csv")]


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("has_records", [True, False], ids=["new run", "first release"])
def test_a_log_saved_by_a_spreadsheet_changes_no_figure_and_is_kept(
    cli, tmp_path, save, has_records
):
    clean = tmp_path / "clean"
    if has_records:
        cli.ok(CARTPOLE, f"--steps=200 --run_dir={clean}")
    else:
        shutil.copytree(ROOT / "tests/fixtures/version-1/cartpole", clean)
    run = shutil.copytree(clean, tmp_path / "run")
    (run / "log.csv").write_bytes(theirs := SAVES[save]((run / "log.csv").read_text()))
    assert report(cli, run) == report(cli, clean)

    assert "log.csv" not in cli.ok(f"--run_dir={clean} --steps=296").err
    cli.ok(f"--run_dir={run} --steps=296")
    assert logged_games(run) == logged_games(clean)
    kept = [path.read_bytes() for path in run.glob("log.edited*.csv")]
    assert kept == [theirs] or (save, kept) == ("no last newline", [])


def make_log(folder):
    log = RunLog(folder / "log.csv", folder / "records", ("step", "score"))
    log.rewind()
    log.append({"step": 1, "score": 0.5})
    return log


def test_a_save_during_training_is_kept_too(tmp_path):
    log = make_log(tmp_path)
    (tmp_path / "log.csv").write_text("step;score;note\n1;0,5;nice\n")
    for step in (2, 3):
        log.append({"step": step, "score": 7})
    assert (tmp_path / "log.csv").read_text() == "step,score\n1,0.5\n2,7\n3,7\n"
    assert [path.read_text()[-5:] for path in tmp_path.glob("log.*.csv")] == ["nice\n"]


def test_a_csv_that_a_spreadsheet_holds_open_catches_up(tmp_path, monkeypatch):
    log, real_open = make_log(tmp_path), Path.open

    def locked(path, mode="r", *args, **kwargs):
        if path.name == "log.csv" and "a" in mode:
            raise PermissionError(13, "in use")
        return real_open(path, mode, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked)
        log.append({"step": 2, "score": 1})
    log.append({"step": 3, "score": 1, "extra": 4})
    assert [list(row.values()) for row in read_csv(tmp_path / "log.csv")] == [
        ["1", "0.5", ""], ["2", "1", ""], ["3", "1", "4"],
    ]  # fmt: skip
    assert not list(tmp_path.glob("log.*.csv"))
