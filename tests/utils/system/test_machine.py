import subprocess
import sys

import pytest

from tests.helpers import ROOT
from utils.system import machine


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
    assert (
        "7.1 GB of it for the replay" in line
        and "0.8 GB is available" in line
        and "--replay_size" in line
    )


@pytest.mark.slow
def test_loading_tensorflow_leaves_a_users_garbage_collectable():
    script = """
import gc, weakref
from utils.system.tensorflow_loader import load_tensorflow
class Node: pass
node = Node()
node.cycle, alive = node, weakref.ref(node)
load_tensorflow(onednn=False)
del node
gc.collect()
print(alive(), gc.isenabled())
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output == "None True\n"
