"""Opening anybody's run runs none of its files, and no module that it picks."""

import json
import shutil
import sys

import pytest

from settings import PARTS
from tests.helpers import CARTPOLE, finish, read_json, start

MARK = "open({path!r}, 'w')\n"
REGISTER = """
import gymnasium
gymnasium.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=5)
"""


def edit(run, **changes):
    """As a forger would, with the run's own copy made to agree."""
    for path in (run / "settings.json", run / "records/settings.saved"):
        path.write_text(json.dumps(read_json(path) | changes))


@pytest.mark.slow
@pytest.mark.parametrize("inside", [True, False], ids=["inside the run", "beside it"])
@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({"env": "payload:X-v0"}, "", "may not run code"),
        ({"env": "this:X-v0"}, "", "may not run code"),
        ({"env": " this:X-v0"}, "", "may not run code"),
        ({"env": "this :X-v0"}, "", "may not run code"),
        ({"env": "this:CartPole-v1"}, "--env=CartPole-v1", "may not run code"),
        ({"env": "script:X-v0"}, "", "may not run code"),
        ({"env": "run.payload:X-v0"}, "", "may not run code"),
        ({"env": "pip:X-v0"}, "", "may not run code"),
        ({"env": "payload:Mine-v0"}, "", "add --env=payload:Mine-v0"),
        ({"wrappers": "payload:Wrapper"}, "", "add --wrappers=payload:Wrapper"),
        ({"eval_wrappers": "payload:Wrapper"}, "", "add --eval_wrappers=payload:Wrapper"),
        ({"env_kwargs": '{"a": 1}'}, "", """add '--env_kwargs={"a": 1}'"""),
        *(({part: "payload:Part"}, "", f"add --{part}=payload:Part") for part in PARTS),
        ({"eval_env": "payload:CartPole-v1"}, "", "may not run code"),
        ({"eval_env": "this:x:CartPole-v1"}, "", "may not run code"),
    ],
)
def test_a_run_folder_cannot_make_us_import_a_module(
    cli, tmp_path, monkeypatch, inside, change, flags, cause
):
    run = cli.train(CARTPOLE, f"--steps=8 --run_dir={tmp_path}/run")
    mark = MARK.format(path=str(tmp_path / "ran"))
    (run / "payload.py").write_text(mark + REGISTER)
    (tmp_path / "script.py").write_text(mark)
    edit(run, **change)
    monkeypatch.chdir(run if inside else tmp_path)
    for mode in ("train", "play", "evaluate", "export"):
        assert cause in cli.refused(f"--mode={mode} --run_dir={run}", flags)
    cli(f"--mode=report --data_dir={tmp_path}")
    assert not (tmp_path / "ran").exists() and "this" not in sys.modules


def test_a_run_is_the_users_own_when_moved_and_a_copy_is_once_it_has_trained(cli, tmp_path):
    code = "--env=tests.odd_envs:Sign-v0", "--wrappers=tests.odd_envs:Doubled"
    moved = cli.train(CARTPOLE, *code, "--steps=8").rename(tmp_path / "moved")
    cli.ok(f"--mode=evaluate --episodes=1 --run_dir={moved}")

    copy = f"--run_dir={shutil.copytree(moved, tmp_path / 'copy')}"
    assert cli.refused("--mode=play", copy).endswith(" ".join(code))
    assert cli.refused("--mode=play", copy, code[0]).endswith(f"add {code[1]}")
    cli.ok("--mode=evaluate --episodes=1", copy, *code)
    assert "may not run code" in cli.refused("--mode=play", copy), "playing it is not owning it"
    cli.ok(copy, *code, "--steps=16")
    cli.ok("--mode=evaluate --episodes=1", copy)


@pytest.mark.slow
def test_workers_and_libraries_import_nothing_from_the_run_that_we_stand_in(cli, tmp_path):
    run = cli.train(CARTPOLE, "--steps=8")
    for name in ("signal", "random", "numpy", "multiprocessing", "pygame", "sitecustomize"):
        (run / f"{name}.py").write_text(MARK.format(path=str(tmp_path / "ran")))
    result = finish(start("--run_dir=. --steps=80 --env_workers=1 --video_freq=1", cwd=run))
    assert (result.status, result.err) == (0, "") and not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("module", ["mine", "package", "folder.mine", "shim"])
def test_a_users_own_env_resumes_by_its_folder_alone(tmp_path, module):
    for name in ("mine.py", "package/envs.py", "folder/mine.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(REGISTER)
    (tmp_path / "shim.py").write_text("import os\nimport mine")
    (tmp_path / "package/__init__.py").write_text("from . import envs")
    finish(start(CARTPOLE, f"--env={module}:Mine-v0 --steps=8 --run_dir=run", cwd=tmp_path))
    result = finish(start("--run_dir=run --steps=16", cwd=tmp_path))
    assert "Resuming at step 8" in result.out, result
