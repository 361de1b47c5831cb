"""Nothing that the user or the run wrote to a log is ever lost."""

import contextlib
import json
import os
import random
import re
import shutil
from pathlib import Path

import psutil
import pytest

from tests.helpers import CARTPOLE, ROOT, logged_games, read_csv, snapshot
from utils.logs import run_log
from utils.logs.record_file import to_lines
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


@pytest.mark.slow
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


@contextlib.contextmanager
def held_open():
    """As a spreadsheet holds log.csv on Windows."""
    real_open = Path.open

    def locked(path, mode="r", *args, **kwargs):
        if path.name == "log.csv" and "a" in mode:
            raise PermissionError(13, "in use")
        return real_open(path, mode, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "open", locked)
        yield


def test_a_csv_that_a_spreadsheet_holds_open_catches_up(tmp_path):
    log = make_log(tmp_path)
    with held_open():
        log.append({"step": 2, "score": 1})
    log.append({"step": 3, "score": 1, "extra": 4})
    assert [list(row.values()) for row in read_csv(tmp_path / "log.csv")] == [
        ["1", "0.5", ""], ["2", "1", ""], ["3", "1", "4"],
    ]  # fmt: skip
    assert not list(tmp_path.glob("log.*.csv"))


def reopen(folder, step):
    log = RunLog(folder / "log.csv", folder / "records", ("step", "score"))
    log.rewind(step)
    return log


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_kills_edits_and_rewinds_leaves_the_rows_of_a_plain_list(tmp_path, seed):
    rng, csv = random.Random(seed), tmp_path / "log.csv"
    log, expected, edits, step = reopen(tmp_path, 0), [], [], 0

    def add():
        nonlocal step
        step += rng.randint(1, 3)
        extra = {"extra": 4} if rng.random() < 0.05 else {}
        expected.append({"step": step, "score": rng.choice([0.5, -2.0, 70001.0])} | extra)
        log.append(expected[-1])

    for _ in range(40):
        add()
        text = csv.read_bytes()
        event = rng.choice(["none", "edit", "sort", "copy", "kill", "delete", "hold"])
        header, *lines = text.splitlines(keepends=True)
        edited = {"edit": text.replace(b"step", b"STEP"), "sort": b"".join([header, *lines[::-1]])}
        if edited.get(event, text) != text:  # Neither changes the file's size.
            edits.append(edited[event])
            csv.write_bytes(edited[event])
        if event == "kill":
            os.truncate(csv, rng.randrange(len(text)))
            with (tmp_path / "records/log.jsonl").open("a") as record:
                record.write('{"step":9')
        if event in ("edit", "sort", "copy"):
            os.utime(csv, (1, 1))
        if event == "delete":
            csv.unlink()
        with held_open() if event == "hold" else contextlib.nullcontext():
            if event == "kill" or rng.random() < 0.5:
                step = max(0, step - rng.randrange(8))
                log, expected = reopen(tmp_path, step), [r for r in expected if r["step"] <= step]
            add()
        add()
        assert log.rows() == expected
        assert [{k: float(x) for k, x in row.items() if x} for row in read_csv(csv)] == expected
    assert sorted(path.read_bytes() for path in tmp_path.glob("log.edited*.csv")) == sorted(edits)


@pytest.mark.skipif(not psutil.LINUX, reason="it counts bytes as Linux does")
def test_resuming_and_saving_touch_only_the_end_of_a_long_log(tmp_path):
    log = reopen(tmp_path, 0)
    log.extend([{"step": step, "score": 0.123456789} for step in range(1, 200_001)])
    before = psutil.Process().io_counters()
    log = reopen(tmp_path, 199_900)
    log.append({"step": 199_901, "score": 1})
    log.sync()
    after = psutil.Process().io_counters()
    assert after.read_chars - before.read_chars < 500_000  # The two files hold 11 MB.
    assert after.write_chars - before.write_chars < 5_000
    assert (tmp_path / "log.csv").read_text().endswith("\n199900,0.123456789\n199901,1\n")


@pytest.mark.parametrize("stamp", ["", "[]", '{"size": "9"}', '{"columns": 1}', '{"other": 1}'])
def test_a_damaged_stamp_loses_nothing(tmp_path, stamp):
    make_log(tmp_path)
    (tmp_path / "records/log.stamp.json").write_text(stamp)
    reopen(tmp_path, 1).append({"step": 2, "score": 3})
    assert (tmp_path / "log.csv").read_text() == "step,score\n1,0.5\n2,3\n"
    assert not list(tmp_path.glob("log.*.csv"))


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_rewind_leaves_a_linked_copy_of_the_run_alone(tmp_path, link):
    make_log(tmp_path / "a")
    before = snapshot(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=link)
    reopen(tmp_path / "b", 0).append({"step": 1, "score": 9})
    assert snapshot(tmp_path / "a") == before
    assert (tmp_path / "b/log.csv").read_text() == "step,score\n1,9\n"


def test_the_record_holds_what_the_json_module_would_write():
    rng = random.Random(0)
    kinds = [[1, 10**30], [0.1, 1e-9, float("nan"), float("-inf")], [True, False], [1, 1.0, True]]
    kinds.append([None, '%s"\n', [1]])
    rows = [{f'{i} %s "é': rng.choice(kind) for i, kind in enumerate(kinds)} for _ in range(50)]
    rows.insert(20, {"step": 1})
    expected = [json.dumps(row, separators=(",", ":")) for row in rows]
    assert to_lines(rows).decode().splitlines() == expected


def test_rows_that_wait_to_be_written_are_in_a_save(tmp_path, monkeypatch):
    monkeypatch.setattr(run_log, "_WRITE_SECONDS", 1e9)
    log = make_log(tmp_path)
    log.extend([{"step": 2, "score": 3}])
    assert len(log.rows()) == 1
    log.sync()
    assert len(log.rows()) == len(read_csv(tmp_path / "log.csv")) == 2
