"""A real two-node Ray cluster on loopback, one CPU each, until standard input ends.

Prints its address and the second node's raylet's pid. The argument is that node's working folder.
"""

import contextlib
import sys

from agent.sweep.private_ray import without_api_server
from utils.system.ray_cluster import load_ray

load_ray(loopback=True)
from ray.cluster_utils import Cluster  # noqa: E402

NODE = dict(num_cpus=1, object_store_memory=80 * 2**20, node_ip_address="127.0.0.1")
QUICK_TO_MISS_A_NODE = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}

cluster = Cluster()
with without_api_server():
    cluster.add_node(**NODE, include_dashboard=False, _system_config=QUICK_TO_MISS_A_NODE)
with contextlib.chdir(sys.argv[1]):
    second = cluster.add_node(**NODE)
print(cluster.address, second.all_processes["raylet"][0].process.pid, flush=True)
sys.stdin.read()
