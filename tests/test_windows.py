"""Windows's rules, imitated on this system."""

import errno
import platform
import shlex
from pathlib import Path

import psutil
import pytest

from settings import UsageError
from tests.helpers import snapshot
from utils.cli import console
from utils.logs.summaries import RunWriter
from utils.run_folder.layout import RunFolder
from utils.run_folder.lock import RunIsLocked
from utils.utility import Utility

QUOTED = {
    r"--run_dir=C:\runs\a-seed=1": r"--run_dir=C:\runs\a-seed=1",
    r"--run_dir=C:\my runs\it's": '''"--run_dir=C:\\my runs\\it's"''',
    "R&D": '"R&D"',
    "": '""',
    "a b\\": '"a b\\\\"',
    '{"a": "b&c"}': '"{""a"": ""b&c""}"',
    "%HOME%": '""^%"HOME"^%""',
}


@pytest.fixture
def windows(monkeypatch):
    rename = Path.rename

    def rename_unless_in_use(path, target):
        if any(Path(file.path).is_relative_to(path) for file in psutil.Process().open_files()):
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(Path, "rename", rename_unless_in_use)


@pytest.fixture
def utility(tmp_path):
    folder = RunFolder(tmp_path / "data/run", tmp_path / "logs/run")
    for place in (folder.root, folder.log_root):
        place.mkdir(parents=True)
        (place / "file").write_text("kept")
    return Utility(folder)


def test_a_run_is_set_aside_unless_it_is_training(windows, utility, tmp_path):
    with utility.lock(), pytest.raises(RunIsLocked):
        utility.set_aside()
    assert utility.set_aside() == tmp_path / "data/run.set-aside-1"
    assert {path.parent.name for path in snapshot(tmp_path)} == {"run.set-aside-1"}


def test_a_run_whose_summaries_are_open_stays_where_it_is(windows, utility, tmp_path):
    before = snapshot(tmp_path)
    with (tmp_path / "logs/run/file").open(), pytest.raises(UsageError, match="TensorBoard"):
        utility.set_aside()
    assert snapshot(tmp_path) == before


def test_an_event_file_that_cannot_be_deleted_is_emptied(tmp_path, monkeypatch):
    def in_use(path):
        raise PermissionError(errno.EACCES, "in use")

    (events := tmp_path / "events.out.tfevents.1.id").write_text("after the checkpoint")
    monkeypatch.setattr(Path, "unlink", in_use)
    (writer := RunWriter(tmp_path, "id")).rewind({})
    assert not events.read_text() and writer.is_empty


def test_commands_are_quoted_for_the_command_prompt(windows):
    assert {word: console.quoted([word]) for word in QUOTED} == QUOTED
    assert console.command("--run_dir=my runs").endswith(' "--run_dir=my runs"')


def test_elsewhere_commands_are_quoted_for_a_posix_shell():
    assert shlex.split(console.quoted(QUOTED)) == list(QUOTED)


def test_a_sweep_is_refused_at_once(cli, windows):
    for kind in ("--sweep=seed=0,1", "--search=learning_rate"):
        assert "WSL" in cli.refused("--mode=sweep --env=CartPole-v1", kind)
    assert not cli.data_dir.exists()
