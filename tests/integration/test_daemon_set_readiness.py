"""Whether a stack of DaemonSets is ready, judged beside the real DaemonSet controller."""

import contextlib
import signal

from tests.harness.admin import ALL_NODES
from tests.harness.daemon_sets import component
from tests.harness.manifests import REBOOT, on_node, package, skyhook

ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/refit-operator"


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_each_row_of_the_table_gives_its_result(stack):
    def expect(verdict, *components):
        stack.roll(*components, autoUpgrade=False)
        stack.wait_for_condition("Ready", verdict)

    expect("^True", component("driver"))
    expect("^False Missing: Component absent", component("driver"), component("absent"))
    expect("^True", component("driver"), component("absent", optional=True))
    expect(
        "^False Missing", {"name": "any", "namespace": "default", "selector": {"matchLabels": {"no": "such"}}}
    )
    expect("^False TooFewNodes: .* 3 nodes, and minNodes is 4", component("driver", minNodes=4))

    stack.add("nowhere", nodeSelector={"no": "such"})
    expect("^True", component("nowhere"))
    assert stack.status()["components"][0]["reason"] == "NoNodes"

    stack.set_pod_status(stack.pods("driver")["node2"]["metadata"]["name"], conditions=None)
    expect("^False Unavailable: .* 2 of 3 pods available, and lacks one on node2", component("driver"))

    stack.publish("driver", "2")
    expect("^False Outdated: .* 0 of 3 pods updated", component("nowhere"), component("driver"))
    assert not stack.restarts()


def test_what_the_controller_has_not_seen_is_stale_and_starts_nothing(stack, cluster, admin):
    stack.roll()
    stack.wait_for_condition("Ready", "^True")

    with frozen(cluster.controller_manager):
        stack.publish("driver", "2")
        stack.wait_for_condition("Ready", "^False Stale: Component driver")
        stack.create("fresh")  # Its status says that no node wants it.
        stack.roll(component("fresh"), component("driver"))
        stack.wait_for_condition("Ready", "^False Stale: Component fresh")
        assert not admin.history.cordons

    stack.wait_until_upgraded("2")


def test_every_node_needs_a_ready_pod_of_its_own_whatever_the_counts_say(stack, cluster):
    stack.add("lookalike", labels={"app": "driver", "flavour": "b"})
    own = {
        pod["spec"]["nodeName"]: pod["metadata"]["name"]
        for pod in cluster.api.items(f"{stack.pods_path}?labelSelector=app=driver,!flavour")
    }
    stack.roll()
    stack.wait_for_condition("Ready", "^True")

    with frozen(cluster.controller_manager):
        cluster.api.delete(f"{stack.pods_path}/{own['node1']}")
        stack.wait_for_condition("Ready", "^False Unavailable: .* no ready pod on node1$")
        stack.set_pod_status(own["node3"], conditions=None, containerStatuses=None)
        stack.wait_for_condition("Ready", "^False Unavailable: .* no ready pod on node1.* node3$")


def test_an_unfinished_rolling_update_is_outdated_and_unprotected(stack, admin):
    stack.add("agent", strategy="RollingUpdate")
    stack.roll(component("agent"))
    stack.wait_for_condition("Ready", "^True")

    stack.publish("agent", "missing")

    stack.wait_for_condition("Ready", "^False Outdated: .* 1 of 3 pods updated")
    stack.wait_for_condition("Unprotected", "^True RollingUpdate: .*default/agent")
    assert not admin.history.cordons


def test_nothing_advances_while_revisions_cannot_be_read(stack, cluster, admin, operator):
    rules = cluster.api.get(ROLE)["rules"]
    without = [
        {**rule, "resources": [each.replace("controllerrevisions", "none") for each in rule["resources"]]}
        for rule in rules
    ]
    operator.kill()
    cluster.api.patch(ROLE, {"rules": without})
    try:
        stack.publish("driver", "2")
        stack.roll()
        operator.start()
        admin.wait("three refusals", lambda: operator.log.read_text().count("is forbidden") >= 3)
        assert not stack.status()
        assert not admin.history.cordons
    finally:
        cluster.api.patch(ROLE, {"rules": rules})

    stack.wait_until_upgraded("2")
    operator.log.write_text("")  # The refusals were meant.


def test_a_namesake_with_overlapping_labels_is_not_confused_and_a_rollback_is_followed(stack, cluster):
    stack.add("driver-b", labels={"app": "driver", "flavour": "b"})
    for tag in ("7", "8", "9"):  # Its revisions outnumber the driver's.
        stack.publish("driver-b", tag)
        cluster.kubectl(
            "wait", "--for=jsonpath={.status.observedGeneration}=" + str(int(tag) - 5), "ds/driver-b"
        )

    def pods(selector):
        return cluster.api.items(f"{stack.pods_path}?labelSelector=app=driver,{selector}")

    def settle_on(tag):
        def images():
            return [pod["spec"]["containers"][0]["image"] for pod in pods("!flavour")]

        stack.admin.wait(f"the driver at {tag}", lambda: images() == [f"example.test/app:{tag}"] * 3)
        stack.wait_for_condition("Ready", "^True")
        revision = stack.status()["components"][0]["revision"]
        assert {pod["metadata"]["labels"]["controller-revision-hash"] for pod in pods("!flavour")} == {
            revision
        }
        return revision

    bystanders = [pod["metadata"]["uid"] for pod in pods("flavour")]
    stack.roll()
    first = settle_on("1")
    stack.publish("driver", "2")
    assert settle_on("2") != first
    cluster.kubectl("rollout", "undo", "daemonset/driver")

    assert settle_on("1") == first
    assert stack.restarts() == dict.fromkeys(ALL_NODES, 2)
    assert [pod["metadata"]["uid"] for pod in pods("flavour")] == bystanders


def test_a_reboot_stays_cordoned_until_the_daemon_set_has_started_again_though_outdated(
    stack, cluster, admin
):
    stack.publish("driver", "2")
    stack.roll(autoUpgrade=False)
    cluster.kubelets.restarts_daemons = False
    manifest = skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, nodeSelectors=on_node("node2"))
    manifest["metadata"]["annotations"] = {"refit.dev/wait-for-daemonsets": "accel"}

    admin.apply(manifest)
    admin.wait("the wait to be told", lambda: "not started since the reboot" in admin.describe("kernel"))
    assert admin.cordoned_nodes() == {"node2"}

    cluster.kubelets.restarts_daemons = True
    admin.wait_until_complete("kernel")
    assert stack.tags() == dict.fromkeys(ALL_NODES, "1")
