"""kubeadm's procedures on real nodes. Each cluster is new, and starts at the older Kubernetes."""

import pytest

from tests.harness.operations import TASKS, assert_succeeds, operation
from tests.harness.real import admin_of, real_cluster
from tools.sandbox.api import NODES
from tools.sandbox.history import is_ready
from tools.sandbox.real import kubeadm

STATIC_PODS = "/api/v1/namespaces/kube-system/pods?labelSelector=tier=control-plane"
WITHOUT_COREDNS = ("CoreDNSUnsupportedPlugins", "CoreDNSMigration")
LEASES = "/apis/coordination.k8s.io/v1/leases"


@pytest.fixture(scope="module", params=[1, 3], ids=["one-control-plane", "three-control-planes"])
def cluster(request, tmp_path_factory, binaries):
    parent = tmp_path_factory.mktemp("upgrade")
    with real_cluster(parent, binaries, control_planes=request.param, old=True) as cluster:
        yield cluster


@pytest.fixture
def admin(cluster, binaries):
    with admin_of(cluster, binaries, patience=2400) as admin:
        admin.set_policy(maxUnavailable=1)
        yield admin


def kubelet_versions(cluster):
    return {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.api.items(NODES)}


def workload_uids(cluster):
    pods = cluster.api.items("/api/v1/namespaces/default/pods?labelSelector=app=web")
    return {pod["metadata"]["uid"] for pod in pods}


def control_plane_nodes(cluster):
    return sorted({pod["spec"]["nodeName"] for pod in cluster.api.items(STATIC_PODS)})


def served_certificate(cluster, node):
    return cluster.on_node(
        node, "sh", "-c", "openssl s_client -connect 127.0.0.1:6443 </dev/null | openssl x509"
    )


def assert_nothing_is_left(admin):
    assert admin.history.most_out == 1
    assert not admin.cordoned_nodes()
    assert all(is_ready(each) for path in (NODES, STATIC_PODS) for each in admin.cluster.api.items(path))


def test_an_upgrade_brings_every_component_to_the_target_in_plan_order(admin, cluster):
    target = cluster.newest_version
    assert target not in kubelet_versions(cluster)
    upgrade = {
        "kubernetesVersion": target,
        "binaries": {"image": cluster.binaries_image, "path": "/bin"},
        "patches": kubeadm.PATCHES,
        "ignorePreflightErrors": [*kubeadm.IGNORED_PREFLIGHT_ERRORS, *WITHOUT_COREDNS],
        "skipPhases": ["addon/coredns"],
    }
    admin.apply(operation("upgrade", upgrade=upgrade, waitForDaemonSets=["kube-system/kube-proxy"]))
    assert_succeeds(admin, "upgrade")

    assert cluster.api.get("/version")["gitVersion"] == target
    assert kubelet_versions(cluster) == {target}
    images = [pod["spec"]["containers"][0]["image"] for pod in cluster.api.items(STATIC_PODS)]
    assert all(image.endswith(f":{target}") for image in images if "etcd" not in image)
    groups_by_start = sorted(
        (task["status"]["startTime"], task["metadata"]["labels"]["refit.dev/group"])
        for task in cluster.api.items(TASKS)
    )
    assert [group for _, group in groups_by_start] == sorted(group for _, group in groups_by_start)
    # One would say that a new kubelet could not be tried.
    results = [result for task in cluster.api.items(TASKS) for result in task["status"].get("results", [])]
    assert not [result["warning"] for result in results if "warning" in result]
    assert admin.history.fewest_ready >= 2
    assert_nothing_is_left(admin)


def test_a_renewal_changes_the_served_certificate_and_every_component_reconnects(admin, cluster):
    def renewals():
        leases = cluster.api.items(LEASES)
        return {
            lease["metadata"]["name"]: lease["spec"]["renewTime"]
            for lease in leases
            if not lease["metadata"]["name"].startswith("apiserver-")
        }

    before = {node: served_certificate(cluster, node) for node in control_plane_nodes(cluster)}
    workload = workload_uids(cluster)
    admin.apply(operation("renew", renewCertificates={}))
    assert_succeeds(admin, "renew")
    assert all(served_certificate(cluster, node) != certificate for node, certificate in before.items())

    # Each kubelet, the scheduler, the controller manager and the operator has a Lease.
    earlier = renewals()
    assert {"kube-scheduler", "kube-controller-manager", "node1"} <= earlier.keys()
    admin.wait("every Lease to be renewed", lambda: not earlier.items() & renewals().items())
    assert workload_uids(cluster) == workload
    assert_nothing_is_left(admin)
