"""What a tool such as Flux or Argo CD relies on: Ready, and that applying again changes nothing."""

import contextlib
import json

import pytest

from tests.harness.manifests import (
    as_nodewright,
    daemon_set_rollout,
    maintenance_policy,
    node_hold,
    package,
    skyhook,
)
from tests.harness.operations import custom
from tools.common import wait_for
from tools.sandbox.disks.storage import Storage
from tools.sandbox.install import CRDS
from tools.sandbox.release import Replica, install_without_pods
from tools.sandbox.simulated.cluster import SimulatedCluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, binaries):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(
            SimulatedCluster(tmp_path_factory.mktemp("gitops") / "sandbox", 2, CRDS)
        )
        install_without_pods(cluster, "standbyVolumes.enabled=true")
        stack.enter_context(Replica(cluster, binaries)).take_the_webhooks()
        storage = Storage(cluster)
        storage.install_driver(most_attachments=2)
        storage.add_disk("db")
        labels = {"app": "driver"}
        template = {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "driver", "image": "driver"}]},
        }
        spec = {
            "selector": {"matchLabels": labels},
            "template": template,
            "updateStrategy": {"type": "OnDelete"},
        }
        cluster.api.create(
            "/apis/apps/v1/namespaces/default/daemonsets", {"metadata": {"name": "driver"}, "spec": spec}
        )
        yield cluster


def every_kind(name):
    """The Skyhook and the DeploymentPolicy are not in the form in which they are stored."""
    tagged = skyhook(name, {"tuning": package("example.test/tuning:old")}, deploymentPolicy=name)
    batches = {"default": {"budget": {"count": 1}, "strategy": {"linear": {}}}}
    standby = node_hold(name) | {"kind": "StandbyVolume", "spec": {"claimSelector": {}}}
    component = {"name": "driver", "namespace": "default", "daemonSet": "driver"}
    return [
        tagged | {"kind": "DeploymentPolicy", "spec": batches},
        tagged,
        as_nodewright(skyhook(f"{name}-new", {"tuning": package()})),
        maintenance_policy(name, maxUnavailable=2),
        node_hold(name, nodeName="node2", reason="repair"),
        custom(name, {"pass": {}}, disruption="None"),
        daemon_set_rollout(name, components=[component]),
        standby,
    ]


@pytest.mark.parametrize("side", ["client", "server"])
def test_every_kind_becomes_ready_and_applying_it_again_changes_nothing(cluster, side):
    def kubectl(*arguments, items):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        return cluster.kubectl(*arguments, "--filename=-", stdin=text)

    def generations():
        stored = json.loads(kubectl("get", "--output=json", items=manifests))["items"]
        return {each["kind"]: each["metadata"]["generation"] for each in stored}

    def work():
        kinds = [write["objectRef"]["resource"] for write in cluster.operator_writes()]
        return sum(kind in ("pods", "jobs", "runtimetasks") for kind in kinds)

    manifests = every_kind(side)
    apply = ["apply", f"--server-side={str(side == 'server').lower()}"]
    kubectl(*apply, items=manifests)
    kubectl("wait", "--for=condition=Ready", "--timeout=90s", items=manifests[1:])
    wait_for(
        "the Jobs to be recorded",
        lambda: all(
            "ttlSecondsAfterFinished" in job["spec"] for job in cluster.api.items("/apis/batch/v1/jobs")
        ),
    )
    before = generations(), work()

    for _ in range(2):
        kubectl(*apply, items=manifests)
    kubectl("wait", "--for=condition=Ready", "--timeout=90s", items=manifests[1:])

    assert (generations(), work()) == before
    kubectl("delete", items=manifests[1:])
