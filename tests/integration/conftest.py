"""One real control plane serves every test. Each gets new nodes, a workload and an operator of its own."""

import re

import pytest

from tests.harness.admin import Admin
from tools.common import tail, wait_for
from tools.sandbox.api import NODE_HOLDS, NODES, PODS, POLICIES, SKYHOOKS
from tools.sandbox.history import History
from tools.sandbox.install import CRDS, NAMESPACE, LocalOperator, start_workload
from tools.sandbox.simulated.cluster import SimulatedCluster


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("integration") / "sandbox", 0, CRDS) as cluster:
        cluster.kubectl("create", "namespace", NAMESPACE)
        yield cluster


def empty(cluster):
    api = cluster.api
    for skyhook in api.items(SKYHOOKS):
        api.patch(f"{SKYHOOKS}/{skyhook['metadata']['name']}", {"metadata": {"finalizers": None}})
    for path in (
        SKYHOOKS,
        POLICIES,
        NODE_HOLDS,
        "/apis/apps/v1/namespaces/default/deployments",
        "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
        f"/api/v1/namespaces/{NAMESPACE}/configmaps",
        f"/api/v1/namespaces/{NAMESPACE}/pods",
        "/api/v1/namespaces/default/events",
    ):
        api.delete(path)
    wait_for("the pods to go", lambda: not api.items(PODS))
    api.delete(NODES)


@pytest.fixture
def cluster(control_plane):
    control_plane.add_first_nodes(3)
    start_workload(control_plane)
    yield control_plane
    control_plane.kubelets.shutdown_seconds = 0
    empty(control_plane)
    control_plane.kubelets.reboots.clear()


@pytest.fixture
def operator(cluster, binaries):
    with LocalOperator(cluster, binaries) as operator:
        yield operator
        assert operator.process.poll() is None, f"the operator ended:\n{tail(operator.log)}"
    log = operator.log.read_text()
    operator.log.unlink()
    assert not re.findall(r".* is forbidden: User .*", log), "the chart's roles lack a right"


@pytest.fixture
def admin(cluster, operator, binaries):
    with History(cluster.api) as history:
        yield Admin(cluster, history, binaries, patience=120, operator_log=lambda: tail(operator.log, 60))
