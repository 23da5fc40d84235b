"""One sandbox of three real nodes serves every test, with the chart installed and a workload running.

Hosts keep what a test did to them, so each test has a Skyhook of its own name.
"""

import pytest

from tests.harness.admin import Admin
from tools.sandbox.history import History
from tools.sandbox.install import NAMESPACE, install_chart, start_workload, wait_for_operator
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes

OPERATOR = "app.kubernetes.io/name=refit"


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, binaries):
    parent = tmp_path_factory.mktemp("e2e")
    if reason := why_no_real_nodes(parent):
        pytest.skip(reason)
    with RealCluster(parent / "sandbox", 3) as cluster:
        install_chart(cluster, binaries)
        yield cluster


@pytest.fixture
def admin(cluster, binaries):
    def operator_log():
        return cluster.kubectl(
            "logs", "--namespace", NAMESPACE, "--selector", OPERATOR, "--tail=40", "--prefix"
        )

    wait_for_operator(cluster)
    start_workload(cluster)
    with History(cluster.api) as history:
        yield Admin(cluster, history, binaries, patience=420, operator_log=operator_log)
    cluster.kubectl("delete", "skyhooks,maintenancepolicies", "--all", "--timeout=180s")
    cluster.kubectl("uncordon", "--selector=kubernetes.io/hostname")
