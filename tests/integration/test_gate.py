from datetime import UTC, datetime, timedelta

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import REBOOT, node_hold, on_node, package, skyhook
from tools.sandbox.api import NODE_HOLDS, PODS
from tools.sandbox.history import is_ready
from tools.sandbox.install import NAMESPACE


def rebooting(name, **spec):
    return skyhook(name, {name: package(interrupt=REBOOT)}, **spec)


def pods_on(cluster, node):
    return cluster.api.items(f"{PODS}?fieldSelector=spec.nodeName={node}")


def test_three_skyhooks_under_one_policy_never_have_three_nodes_out(admin, cluster):
    pools = {pool: [f"{pool}1", f"{pool}2"] for pool in ("red", "green", "blue")}
    admin.set_policy(maxUnavailable=0)
    for pool, nodes in pools.items():
        cluster.add_nodes(nodes, {"pool": pool})
        admin.apply(rebooting(pool, nodeSelectors={"matchLabels": {"pool": pool}}))
    for pool in pools:
        admin.wait_for_condition(pool, "WaitingForGate", "maxUnavailable 0")

    admin.set_policy(maxUnavailable=2)
    admin.wait_until_complete(*pools)

    assert admin.history.most_out == 2
    assert [cluster.reboots(node) for nodes in pools.values() for node in nodes] == [1] * 6


def test_two_skyhooks_that_want_the_same_node_drain_it_once(admin, cluster):
    admin.require_ready_pods(3)  # Holds the drain up until both have asked.
    evicted = {pod["metadata"]["name"] for pod in pods_on(cluster, "node2")}
    for name in ("driver", "kernel"):
        admin.apply(rebooting(name, nodeSelectors=on_node("node2")))
        admin.wait(f"{name} to be seen", lambda name=name: admin.status(name))
    admin.wait("a cordon", admin.cordoned_nodes)
    earlier = len(cluster.operator_writes())

    admin.require_ready_pods(2)
    admin.wait_until_complete("driver", "kernel")

    assert admin.reboots() == {"node1": 0, "node2": 2, "node3": 0}
    assert admin.history.cordons == {"node2": 1}
    assert not admin.history.interrupted_undrained
    assert len(evicted) == 1
    assert evicted == {
        write["objectRef"]["name"]
        for write in cluster.operator_writes()[earlier:]
        if write["objectRef"].get("subresource") == "eviction"
    }


def test_nothing_starts_outside_a_window_and_the_wait_names_the_next_opening(admin, cluster):
    def window(start):
        return {"start": f"{start:%H}:00", "end": f"{start + timedelta(hours=3):%H}:00"}

    opening = datetime.now(UTC) + timedelta(hours=2)
    admin.set_policy(windows=[window(opening)])

    admin.apply(rebooting("kernel"))
    admin.wait_for_condition("kernel", "WaitingForGate", "fleet", f"{opening:%Y-%m-%dT%H}:00:00Z")

    assert not admin.history.cordons
    assert not cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=!refit.dev/pull")

    admin.set_policy(windows=[window(opening - timedelta(hours=3))], maxUnavailable=1)
    admin.wait_until_complete("kernel")

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)


def test_a_node_whose_pods_fit_nowhere_is_not_cordoned_until_a_node_is_added(admin, cluster):
    # A node has 16, so each takes one pod and no more.
    cluster.kubectl("create", "deployment", "big", "--image=example.test/big", "--replicas=0")
    cluster.kubectl("set", "resources", "deployment/big", "--requests=cpu=10")
    cluster.kubectl("scale", "deployment/big", "--replicas=3")
    cluster.kubectl("wait", "--for=jsonpath={.status.readyReplicas}=3", "deployment/big", "--timeout=120s")
    (big,) = [
        pod["metadata"]["name"] for pod in pods_on(cluster, "node2") if "big" in pod["metadata"]["name"]
    ]
    admin.set_policy(drain={"fitCheck": "Require"})

    admin.apply(rebooting("kernel", nodeSelectors=on_node("node2")))
    admin.wait_for_condition("kernel", "WaitingForGate", f"default/{big}", "2 lack cpu")

    assert not admin.history.cordons

    cluster.add_nodes(["node4"])
    admin.wait_until_complete("kernel")

    assert admin.reboots()["node2"] == 1
    admin.wait(
        "the big pod to move",
        lambda: any("big" in pod["metadata"]["name"] for pod in pods_on(cluster, "node4")),
    )


def test_a_node_hold_is_ready_once_the_node_is_empty_and_its_deletion_releases_it(admin, cluster):
    cluster.kubelets.shutdown_seconds = 1
    assert pods_on(cluster, "node2")

    admin.apply(node_hold("repair", nodeName="node2", reason="a failed disk"))
    admin.wait("the hold to be Ready", lambda: is_ready(cluster.api.get(f"{NODE_HOLDS}/repair")))

    assert admin.cordoned_nodes() == {"node2"}
    assert not pods_on(cluster, "node2")

    cluster.api.delete(f"{NODE_HOLDS}/repair")
    admin.wait("the cordon to go", lambda: not admin.cordoned_nodes())
