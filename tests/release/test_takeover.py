"""`helm upgrade` from a release of NVIDIA's chart, in mid-rollout on real nodes.

UPSTREAM_CHART names that chart's folder, and UPSTREAM_OPERATOR its operator's program.
"""

import contextlib
import os
from pathlib import Path

import pytest

from tests.harness.admin import Admin
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tools.common import write
from tools.images import VERSION, pack_all
from tools.sandbox.api import SKYHOOKS, Watch
from tools.sandbox.history import History
from tools.sandbox.install import CHART, NAMESPACE, start_workload, wait_for_operator
from tools.sandbox.real.cluster import RealCluster
from tools.sandbox.real.requirements import why_no_real_nodes

RELEASE = ["old", "--namespace", NAMESPACE]


def offline_values():
    def image(repository, tag):
        return {"repository": repository, "tag": tag, "digest": ""}

    # Anything that listens on its port will do for the sidecar.
    sidecar = {"image": image("docker.io/library/busybox", "latest"), "args": ["httpd", "-f", "-p", "8443"]}
    manager = {
        "image": image("example.test/upstream", "v0.15.0"),
        "agent": image("refit.local/refit-agent", VERSION),
        "resources": {
            "requests": {"cpu": "100m", "memory": "128Mi"},
            "limits": {"cpu": "1", "memory": "1Gi"},
        },
    }
    return {"controllerManager": {"kubeRbacProxy": sidecar, "manager": manager}}


class Leaders:
    """By resourceVersion, which one etcd orders across kinds."""

    def __init__(self):
        self.upstream_ends = {}
        self.refit_leads = []

    def on_pod(self, kind, pod):
        meta = pod["metadata"]
        if "-controller-manager-" in meta["name"] and not self.upstream_ends.get(meta["uid"]):
            is_over = kind == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed")
            self.upstream_ends[meta["uid"]] = int(meta["resourceVersion"]) if is_over else None

    def on_lease(self, _, lease):
        if lease["spec"].get("holderIdentity", "").startswith("old-refit-operator"):
            self.refit_leads.append(int(lease["metadata"]["resourceVersion"]))


@pytest.fixture
def cluster(tmp_path, binaries):
    if not (os.environ.get("UPSTREAM_CHART") and os.environ.get("UPSTREAM_OPERATOR")):
        pytest.skip("UPSTREAM_CHART and UPSTREAM_OPERATOR are not set")
    if reason := why_no_real_nodes(tmp_path):
        pytest.skip(reason)
    with RealCluster(tmp_path / "sandbox", 3) as cluster:
        pack_all(cluster.images, binaries)
        with cluster.images.build("example.test/upstream:v0.15.0", user="65532:65532") as root:
            root.add_program(Path(os.environ["UPSTREAM_OPERATOR"]), "/manager")
        write(values := tmp_path / "offline.json", offline_values())
        cluster.helm(
            "install", *RELEASE, os.environ["UPSTREAM_CHART"], "--create-namespace", "--values", values
        )
        wait_for_operator(cluster)
        start_workload(cluster)
        yield cluster


def test_an_upgrade_in_mid_rollout_repeats_no_reboot_and_never_has_two_leaders(cluster, binaries, tmp_path):
    example = package(
        "refit.local/examples/reboot", interrupt=REBOOT, configMap={"environment": "TEST=taken\n"}
    )
    workers = {
        "matchExpressions": [{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}]
    }
    leaders = Leaders()
    with contextlib.ExitStack() as stack:
        history = stack.enter_context(History(cluster.api, [SKYHOOKS]))
        admin = Admin(cluster, history, binaries, 420, operator_log=str)
        admin.apply(
            skyhook(
                "taken", {"environment": example}, interruptionBudget=ONE_AT_A_TIME, nodeSelectors=workers
            )
        )
        for path, note in {
            f"/api/v1/namespaces/{NAMESPACE}/pods": leaders.on_pod,
            f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases": leaders.on_lease,
        }.items():
            stack.enter_context(contextlib.closing(Watch(cluster.api, path, note)))
        write(values := tmp_path / "values.yaml", cluster.helm("get", "values", *RELEASE, "--output=yaml"))
        admin.wait("the first reboot to be ordered", lambda: history.interrupt_pods)

        cluster.helm("upgrade", *RELEASE, CHART, "--values", values)

        admin.wait("Refit to lead", lambda: leaders.refit_leads)
        assert not admin.is_complete("taken"), "upstream finished the rollout by itself"
        admin.wait_until_complete("taken")
        assert admin.reboots() == {"node1": 0, "node2": 1, "node3": 1}
        assert history.most_cordoned == 1
        assert len(leaders.upstream_ends) >= 2
        assert all(end and end < leaders.refit_leads[0] for end in leaders.upstream_ends.values())
        for node in ("node2", "node3"):
            assert "TEST=taken" in cluster.on_node(node, "systemctl", "show-environment").split()
