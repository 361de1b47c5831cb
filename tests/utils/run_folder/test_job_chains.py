import shutil

import pytest

from tests.helpers import CARTPOLE, assert_same_run, snapshot
from utils.system import files

RUN = f"{CARTPOLE} --per --checkpoint_steps=200 --run_name=a"


@pytest.mark.slow
def test_a_chain_of_jobs_needs_only_the_last_output(cli, tmp_path):
    straight = cli.train(RUN, "--steps=600")
    relative = straight.relative_to(cli.data_dir)

    def job(number, *flags):
        folders = f"--data_dir={tmp_path}/out{number} --log_dir={tmp_path}/out{number}"
        return cli.ok(RUN, "--floyd", folders, *flags)

    job(1, "--steps=200")
    for path in (tmp_path / "out1").rglob("*"):
        path.chmod(0o555)
    before = snapshot(tmp_path / "out1")
    job(2, f"--in_dir={tmp_path}/out1 --mode=play --episodes=1")
    assert list((tmp_path / "out2" / relative).glob("gymRecordings/playingVids/*.mp4"))
    job(2, f"--in_dir={tmp_path}/out1 --steps=304")
    assert "Resuming at step 304" in job(2, f"--in_dir={tmp_path}/out1 --steps=400").out
    assert snapshot(tmp_path / "out1") == before
    shutil.rmtree(tmp_path / "out1")

    job(3, f"--in_dir={tmp_path}/out2 --steps=600 --log_dir={tmp_path}/logs")
    assert_same_run(straight, tmp_path / "out3" / relative)
    assert len(list((tmp_path / "logs" / relative / "summaries/train").iterdir())) == 4
    assert not (tmp_path / "out3" / relative / "summaries").exists()
    assert "holds no run" in cli.refused(RUN, f"--in_dir={tmp_path}/out2 --run_name=other")


def test_an_interrupted_copy_is_no_run_and_is_made_again(cli, tmp_path, monkeypatch):
    run = cli.train(RUN, "--steps=200")
    flags = RUN, f"--in_dir={cli.data_dir} --data_dir={tmp_path}/out --steps=400"

    def killed(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(files, "write_atomically", killed)
        assert cli(*flags).status == 130
    assert not list((tmp_path / "out").rglob("settings.json"))
    assert_same_run(cli.train(*flags), cli.train(f"--run_dir={run} --steps=400"))
