"""What the gate assumes of a real API server and of the Job controller."""

from tests.harness.manifests import REBOOT, on_node, package, skyhook
from tools.sandbox.install import NAMESPACE

ENFORCE = "pod-security.kubernetes.io/enforce"


def reboot_of(node):
    return skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, nodeSelectors=on_node(node))


def test_a_pod_that_pod_security_refuses_cordons_nothing(admin, cluster):
    cluster.kubectl("label", "namespace", NAMESPACE, f"{ENFORCE}=baseline", "--overwrite")
    try:
        admin.apply(reboot_of("node2"))
        admin.wait_until_told("kernel", "before the cordon", "violates PodSecurity")
        assert not admin.history.cordons
    finally:
        cluster.kubectl("label", "namespace", NAMESPACE, f"{ENFORCE}=privileged", "--overwrite")
    admin.wait_until_complete("kernel")


def test_a_job_with_no_retry_is_not_failed(admin, cluster):
    work = {"name": "work", "image": "app", "env": [{"name": "STEP_SECONDS", "value": "600"}]}
    pod = {"nodeName": "node2", "restartPolicy": "Never", "initContainers": [work]}
    pod["containers"] = [{"name": "app", "image": "app"}]
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "train", "namespace": "default"}}
    admin.apply(job | {"spec": {"backoffLimit": 0, "template": {"spec": pod}}})
    try:
        admin.wait("its pod", lambda: "train-" in cluster.kubectl("get", "pods", "--namespace=default"))
        admin.apply(reboot_of("node2"))
        admin.wait_for_condition("kernel", "WaitingForGate", "would fail Job train")
        assert "IrreplaceablePod" in admin.refit("why", "node2")
        assert not admin.history.cordons
    finally:
        cluster.kubectl("delete", "job", "train", "--namespace=default")
    admin.wait_until_complete("kernel")
