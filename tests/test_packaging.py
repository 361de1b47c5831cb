import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import QUIET, ROOT

USER_ENV = """
import gymnasium, utils
from gymnasium.envs.classic_control import CartPoleEnv
gymnasium.register("Mine-v0", CartPoleEnv, max_episode_steps=utils.LIMIT)
"""


@pytest.mark.slow
def test_the_wheels_command_works_beside_a_users_own_modules(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site", "work"))
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "data", "build", "*.egg-info")
    )
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", site, source], check=True)
    work.mkdir()
    for name in ("agent", "settings", "main"):
        (work / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (work / "utils.py").write_text("LIMIT = 5")
    (work / "my_envs.py").write_text(USER_ENV)

    def qarcade(flags):
        environment = os.environ | {"PYTHONPATH": f"{work}{os.pathsep}{site}"}
        command = [site / "bin/qarcade", *flags.split()]
        result = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert "qarcade --mode=play" in qarcade(f"--env=my_envs:Mine-v0 --steps=80 {QUIET}")
    assert "score 5 in 5 steps" in qarcade("--mode=play --episodes=1")
    assert "Mean:" in qarcade("--mode=evaluate --pretrained --episodes=1 --eval_max_frames=40")
    assert "on 1 run:" in qarcade("--mode=report")
