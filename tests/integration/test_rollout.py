import collections
import json

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, package, skyhook
from tools.images import EXAMPLES
from tools.sandbox.api import NODES, PODS
from tools.sandbox.install import NAMESPACE

KERNEL = skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, interruptionBudget=ONE_AT_A_TIME)


def test_a_reboot_goes_through_three_drained_nodes_one_at_a_time(admin, cluster):
    cluster.kubelets.shutdown_seconds = 1  # An evicted pod is not yet a pod that is gone.

    admin.apply(KERNEL)
    admin.wait_until_complete("kernel")

    admin.assert_rebooted_one_at_a_time()
    rows = json.loads(admin.refit("node", "list", "--skyhook", "kernel", "--output", "json"))["nodes"]
    assert {row["nodeName"]: row["status"] for row in rows} == dict.fromkeys(ALL_NODES, "complete")


def test_reboots_go_on_among_so_many_pods_that_a_nodes_are_listed_from_the_index(admin, cluster):
    waiting = {"schedulerName": "none", "containers": [{"name": "main", "image": "example.test/app:1"}]}
    for number in range(1001):
        pod = {"metadata": {"name": f"crowd{number}"}, "spec": waiting}
        cluster.api.create("/api/v1/namespaces/default/pods", pod)

    admin.apply(KERNEL)
    admin.wait_until_complete("kernel")

    admin.assert_rebooted_one_at_a_time()


def test_a_package_without_an_interrupt_disturbs_nothing(admin):
    admin.apply(skyhook("tuning", {"tuning": package(configMap={"sysctl.conf": "vm.swappiness=1\n"})}))
    admin.wait_until_complete("tuning")

    assert admin.status("tuning")["completeNodes"] == "3/3"
    assert not admin.history.cordons
    assert admin.history.fewest_ready == 3


def test_the_examples_share_one_budget(admin, cluster):
    examples = sorted(EXAMPLES.glob("*/skyhook.yaml"))

    cluster.kubectl("apply", *(f"--filename={path}" for path in examples))
    admin.wait_until_complete(*(path.parent.name for path in examples))

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.interrupt_pods == dict.fromkeys(ALL_NODES, 2)
    assert admin.history.most_out == 1


def test_a_cordon_that_the_admin_placed_first_stays(admin, cluster):
    cluster.kubectl("cordon", "node2")

    admin.apply(KERNEL)
    admin.wait_until_complete("kernel", cordoned={"node2"})

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.cordons["node2"] == 1


def test_deleting_a_skyhook_in_mid_drain_leaves_no_cordon_label_or_pod(admin, cluster):
    admin.require_ready_pods(3)
    admin.apply(KERNEL)
    admin.wait("a cordon", admin.cordoned_nodes)

    cluster.kubectl("delete", "skyhook", "kernel", "--timeout=120s")

    admin.wait("the cordon to go", lambda: not admin.cordoned_nodes())
    admin.wait("the pods to go", lambda: not cluster.api.items(f"/api/v1/namespaces/{NAMESPACE}/pods"))
    labels = [key for node in cluster.api.items(NODES) for key in node["metadata"]["labels"]]
    assert not [key for key in labels if key.startswith("skyhook.nvidia.com/")]
    assert len(cluster.api.items(PODS)) == 3
    assert not any(admin.reboots().values())


def test_three_packages_and_a_reboot_take_three_pods_and_at_most_18_writes_a_node(admin, cluster):
    """Without the Skyhook's status and lost races, whose counts follow the time taken and not the nodes."""
    cluster.add_nodes((f"worker{number}" for number in range(20)), {"pool": "workers"})
    needs_base = {"dependsOn": {"base": "1.0.0"}}
    packages = {
        "base": package(),
        "tuning": package(configMap={"sysctl.conf": "vm.swappiness=1\n"}, **needs_base),
        "driver": package(interrupt=REBOOT, **needs_base),
    }
    spec = {"nodeSelectors": {"matchLabels": {"pool": "workers"}}, "interruptionBudget": {"percent": 25}}
    earlier = len(cluster.operator_writes())

    admin.apply(skyhook("stack", packages, **spec))
    admin.wait_until_complete("stack")

    requests = cluster.operator_writes()[earlier:]
    writes = collections.Counter(
        f"{write['verb']} {write['objectRef']['resource']}: {write['responseStatus']['code']}"
        for write in requests
        if write["objectRef"]["resource"] != "skyhooks" and write["responseStatus"]["code"] != 409
    )
    assert writes["create pods: 201"] == 3 * 20
    assert writes.total() <= 18 * 20, str(writes)
    assert admin.history.most_cordoned == 5
