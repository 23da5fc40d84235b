"""A real control plane that serves many tests, and what each test gets afresh."""

import contextlib
import random
import re

from tests.harness.admin import WEB_BUDGET
from tools.common import tail, wait_for
from tools.sandbox.api import (
    DAEMON_SET_ROLLOUTS,
    NODE_HOLDS,
    NODES,
    NODEWRIGHTS,
    PODS,
    POLICIES,
    SKYHOOKS,
    TRIGGERS,
)
from tools.sandbox.install import CRDS, NAMESPACE, start_workload
from tools.sandbox.simulated.cluster import SimulatedCluster

JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
REPLICA_SETS = "/apis/apps/v1/namespaces/default/replicasets"


@contextlib.contextmanager
def shared_control_plane(parent, *api_server_flags):
    with SimulatedCluster(parent / "sandbox", 0, CRDS, api_server_flags=api_server_flags) as cluster:
        cluster.kubectl("create", "namespace", NAMESPACE)
        yield cluster


def serves_device_claims(cluster):
    return "resource.k8s.io/v1" in cluster.kubectl("api-versions").split()


def empty(cluster):
    api = cluster.api
    for path in (SKYHOOKS, NODEWRIGHTS, DAEMON_SET_ROLLOUTS, TRIGGERS, "/api/v1/namespaces/default/pods"):
        for item in api.items(path):
            if item["metadata"].get("finalizers"):
                api.patch(f"{path}/{item['metadata']['name']}", {"metadata": {"finalizers": None}})
    for path in (
        SKYHOOKS,
        NODEWRIGHTS,
        JOBS,
        POLICIES,
        NODE_HOLDS,
        DAEMON_SET_ROLLOUTS,
        TRIGGERS,
        "/apis/apps/v1/namespaces/default/daemonsets",
        "/apis/apps/v1/namespaces/default/deployments",
        "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
        f"/api/v1/namespaces/{NAMESPACE}/configmaps",
        f"/api/v1/namespaces/{NAMESPACE}/pods",
        "/api/v1/namespaces/default/pods",
        "/api/v1/namespaces/default/events",
    ):
        api.delete(path)

    def all_gone():
        # After an API server was killed, the garbage collector can take minutes to remove these.
        if left := api.items(REPLICA_SETS):
            api.delete(REPLICA_SETS)
        if pods := api.items(PODS):
            api.delete("/api/v1/namespaces/default/pods")
        return not left and not pods

    wait_for("the pods to go", all_gone)
    api.delete(NODES)


@contextlib.contextmanager
def three_nodes(cluster):
    cluster.add_first_nodes(3)
    start_workload(cluster)
    yield cluster
    cluster.kubelets.shutdown_seconds = 0
    cluster.kubelets.restarts_daemons = True
    empty(cluster)
    cluster.kubelets.reboots.clear()


def forget_broken_evictions(cluster):
    """An eviction whose client dies can use the budget and leave the pod, for 2 minutes."""
    for name in cluster.api.get(WEB_BUDGET)["status"].get("disruptedPods", {}):
        pods = cluster.api.items(f"{PODS}?fieldSelector=metadata.name={name}")
        if pods and "deletionTimestamp" not in pods[0]["metadata"]:
            cluster.api.patch(f"{WEB_BUDGET}/status", {"status": {"disruptedPods": {name: None}}})


def _count_of_writes(cluster):
    """Without events and status, which a new operator may write again without having moved anything on."""
    kinds = [write["objectRef"]["resource"] for write in cluster.operator_writes()]
    return sum(kind in ("nodes", "pods", "jobs", "configmaps") for kind in kinds)


def kill_until(is_done, cluster, operator, seed):
    """Kills the operator after every few writes. Returns how often."""
    dice, kills = random.Random(seed), 0
    while True:
        enough = _count_of_writes(cluster) + dice.randint(1, 2)
        wait_for(
            "the operator's next write",
            lambda enough=enough: _count_of_writes(cluster) >= enough or is_done(),
            seconds=120,
            every=0.002,
        )
        if is_done():
            return kills
        operator.kill()
        forget_broken_evictions(cluster)
        operator.start()
        kills += 1
        assert kills < 500, "the operator writes, but the rollout does not advance"


def assert_running(operator):
    assert operator.process.poll() is None, f"the operator ended:\n{tail(operator.log)}"


def assert_never_forbidden(log):
    assert not re.findall(r".* is forbidden: User .*", log), "the chart's roles lack a right"
