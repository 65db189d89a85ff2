"""A Ray cluster that never looks beyond this machine.

Left alone, Ray binds to every interface, and finds its own address by opening a socket towards
8.8.8.8. Its head also runs an API server that asks cloud metadata addresses where it is and tells
Ray's makers that statistics are off, even with the dashboard off. So that server is never started.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).parent.parent
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, it holds on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_AUTH_MODE": "disabled",
}


@contextmanager
def loopback_cluster(nodes=2, gpus=0):
    """Yield the address of `nodes` nodes with a core each, and the environment for joining them."""
    if sys.platform == "win32":
        pytest.skip("needs a Ray cluster, which is experimental on Windows")
    # Not pytest's folder: the path of a Unix socket may have only 107 bytes.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        environment = os.environ | LOOPBACK_ONLY
        environment |= {"HOME": home, "RAY_TMPDIR": home, "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "tests.cluster", str(nodes), str(gpus)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, text=True, cwd=home
        ) as host:
            address = host.stdout.readline().strip()
            assert address.startswith("127.0.0.1:"), "Ray did not start"
            yield address, environment


def _host(nodes, gpus):
    """Run the cluster until standard input closes, as it does even if the tests are killed."""
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    cluster = Cluster(enable_token_auth=False)
    with mock.patch.object(Node, "start_api_server"):
        for _ in range(nodes):
            cluster.add_node(
                node_ip_address="127.0.0.1",
                num_gpus=gpus,  # Ray only counts them, so they need not exist.
                resources={"TPU": 0},  # Or a machine that has one asks Google's metadata address.
                include_dashboard=False,
                include_log_monitor=False,
                no_monitor=True,
            )
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()


if __name__ == "__main__":
    assert os.environ.items() >= LOOPBACK_ONLY.items(), "start it with loopback_cluster"
    _host(*map(int, sys.argv[1:]))
