"""Upgrades of nodes that go well, with the real DaemonSet controller."""

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.daemon_sets import DEVICE, DEVICE_USERS, WANTS_DEVICE, app, component, container
from tests.harness.manifests import REBOOT, on_node, package, skyhook
from tests.harness.simulated import kill_until, serves_device_claims
from tools.sandbox.api import NODES

RESTART = ["stop driver", "gone driver", "ready driver"]
EVEN_BARE = {**DEVICE_USERS, "force": True}
PLUGIN_LABEL = "example.com/plugin"


def add_plugin(stack, cluster):
    cluster.kubectl("label", "nodes", "--all", f"{PLUGIN_LABEL}=As.It-Was")
    stack.add("plugin", nodeSelector={PLUGIN_LABEL: "As.It-Was"})
    return component("plugin", restart="WithEarlier", pauseLabel=PLUGIN_LABEL)


def test_five_nodes_get_a_new_pod_once_each_two_at_a_time(stack, cluster, admin):
    cluster.add_nodes(["node4", "node5"])
    stack.wait_until_available("driver", 5)
    stack.roll(maxParallelUpgrades=2)
    stack.wait_for_condition("Ready", "^True")

    stack.publish("driver", "2")
    stack.wait_until_upgraded("2")

    once_each = dict.fromkeys([*ALL_NODES, "node4", "node5"], 1)
    assert stack.restarts() == admin.history.cordons == once_each
    assert stack.most_under_way == admin.history.most_out == 2
    assert stack.status()["nodeStates"]["upgrade-done"] == 5


def test_users_of_the_device_are_gone_before_its_driver_and_other_pods_stay(stack, cluster):
    cluster.kubelets.shutdown_seconds = 0.5
    claims = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims"
    drivers = (
        {"ours": "widget.example.com", "theirs": "other.example.com"} if serves_device_claims(cluster) else {}
    )
    for name, driver in drivers.items():
        request = {"name": "one", "exactly": {"deviceClassName": "any"}}
        cluster.api.create(claims, {"metadata": {"name": name}, "spec": {"devices": {"requests": [request]}}})
        result = {"request": "one", "driver": driver, "pool": "node2", "device": "first"}
        cluster.api.patch(
            f"{claims}/{name}/status", {"status": {"allocation": {"devices": {"results": [result]}}}}
        )
        stack.add_user(name, "node2", resourceClaims=[{"name": "device", "resourceClaimName": name}])
    stack.add_user("main", "node2")
    stack.add_user("init", "node2", initContainers=[container("first", **WANTS_DEVICE)])
    stack.add_user(
        "sidecar", "node2", initContainers=[container("first", restartPolicy="Always", **WANTS_DEVICE)]
    )
    stack.add_user("named", "node2", containers=[container()])
    others = stack.uids("web"), stack.uids("theirs")

    stack.publish("driver", "2")
    stack.roll(
        podDeletion={**EVEN_BARE, "deviceDrivers": ["widget.example.com"], "podSelector": app("named")}
    )
    stack.wait_until_upgraded("2")

    story = stack.story("node2")
    assert story[-3:] == RESTART
    assert {line for line in story[:-3] if line.startswith("gone")} == {
        f"gone {name}" for name in {*drivers, "main", "init", "sidecar", "named"} - {"theirs"}
    }
    assert (stack.uids("web"), stack.uids("theirs")) == others


def test_a_selected_job_delays_its_node_until_it_ends(stack):
    stack.add_user("job", "node1")
    stack.publish("driver", "2")

    stack.roll(waitForCompletion={"podSelector": app("job")}, podDeletion=EVEN_BARE)
    stack.wait_for_state("node1", "wait-for-jobs-required")
    stack.wait_for_condition("Progressing", "AwaitingJobs: node node1: pod default/job has yet to finish")
    assert not stack.story("node1")

    stack.set_pod_status("job", phase="Succeeded")
    stack.wait_until_upgraded("2")


@pytest.mark.parametrize("policy", ["Proceed", "Fail"])
def test_a_job_that_outlasts_its_timeout(stack, policy):
    stack.add_user("job", "node1")
    stack.publish("driver", "2")

    jobs = {"podSelector": app("job"), "timeoutSeconds": 1, "onTimeout": policy}
    stack.roll(waitForCompletion=jobs, podDeletion=EVEN_BARE)

    if policy == "Fail":
        assert "default/job" in stack.wait_for_trouble("node1", "JobsTimeout")
        assert not stack.story("node1")
    else:
        stack.wait_until_upgraded("2")
        assert stack.story("node1") == ["stop job", "gone job", *RESTART]


def test_components_restart_in_order_under_one_hold_and_a_paused_one_is_absent(stack, cluster, admin):
    stack.add("toolkit")
    plugin = add_plugin(stack, cluster)
    for name in ("toolkit", "driver"):
        stack.publish(name, "2")

    stack.roll(component("driver"), component("toolkit"), plugin)
    stack.wait_until_upgraded("2", "toolkit")

    toolkit = ["stop toolkit", "gone toolkit", "ready toolkit"]
    for node in ALL_NODES:
        assert stack.story(node) == ["stop plugin", "gone plugin", *RESTART, *toolkit, "ready plugin"]
        assert cluster.api.get(f"{NODES}/{node}")["metadata"]["labels"][PLUGIN_LABEL] == "As.It-Was"
    assert admin.history.cordons == dict.fromkeys(ALL_NODES, 1)


def test_a_node_without_its_driver_pod_holds_no_other_node_up(stack, cluster):
    stack.offer("node1", 0, "pods")
    cluster.api.delete(f"{stack.pods_path}/{stack.pods('driver')['node1']['metadata']['name']}")
    stack.wait_until_available("driver", 2)
    stack.publish("driver", "2")

    stack.roll()

    stack.admin.wait("the others", lambda: [stack.tags().get(node) for node in ALL_NODES] == [None, "2", "2"])
    stack.wait_for_condition("Ready", "^False .*node1")


def test_killing_the_operator_after_any_write_restarts_nothing_twice(stack, cluster, admin, operator):
    plugin = add_plugin(stack, cluster)
    stack.add("validator")
    stack.add_user("trainer", "node2")
    stack.publish("driver", "2")
    stack.roll(
        component("driver"), plugin, podDeletion=EVEN_BARE, validation={"podSelector": app("validator")}
    )

    def is_done():
        return all(stack.states[node][-1] == "upgrade-done" for node in ALL_NODES)

    assert kill_until(is_done, cluster, operator, seed=1) >= 6
    stack.wait_until_upgraded("2")

    for name in ("driver", "plugin", "validator"):
        assert stack.restarts(name) == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.cordons == dict.fromkeys(ALL_NODES, 1)
    assert stack.most_under_way == 1


def test_a_new_operator_keeps_the_time_at_which_each_state_began(stack, cluster, admin, operator):
    def expect(state):
        stack.wait_for_state("node1", state)
        stack.wait_for_condition("Progressing", "node1")
        if state == "pod-restart-required":
            admin.wait("the deletion", stack.restarts)
        before = stack.record("node1")
        operator.kill()
        cluster.kubectl(
            "patch",
            "daemonsetrollout/accel",
            "--subresource=status",
            "--type=merge",
            '--patch={"status":{"observedGeneration":0}}',
        )
        operator.start()
        admin.wait("the new operator's status", stack.status)
        assert stack.record("node1") == before

    driver = f"{stack.pods_path}/{stack.pods('driver')['node1']['metadata']['name']}"
    cluster.api.patch(driver, {"metadata": {"finalizers": ["example.com/linger"]}})
    for name in ("job", "trainer"):
        stack.add_user(name, "node1")
    stack.guard("trainer")
    admin.require_ready_pods(3)
    stack.publish("driver", "2")
    stack.roll(
        nodeSelector=on_node("node1"),
        waitForCompletion={"podSelector": app("job")},
        podDeletion=EVEN_BARE,
        drain={"when": "Always", "force": True},
        validation={"allocatable": {DEVICE: 8}},
    )

    expect("wait-for-jobs-required")
    cluster.kubectl("delete", "pod", "job")
    expect("pod-deletion-required")
    cluster.kubectl("delete", "pod", "trainer")
    expect("drain-required")
    admin.require_ready_pods(2)
    expect("pod-restart-required")
    cluster.api.patch(driver, {"metadata": {"finalizers": None}})
    expect("validation-required")
    stack.offer("node1", 8)
    stack.wait_for_state("node1", "upgrade-done")
    assert stack.restarts() == {"node1": 1}


def test_a_rollout_and_a_skyhook_share_one_budget(stack, admin):
    admin.set_policy(maxUnavailable=1)
    stack.publish("driver", "2")

    stack.roll(maxParallelUpgrades=0)
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}))
    admin.wait_until_complete("kernel")
    stack.wait_until_upgraded("2")

    assert admin.history.most_out == 1
    assert admin.reboots() == stack.restarts() == dict.fromkeys(ALL_NODES, 1)


def test_a_reboot_and_a_restart_that_want_one_node_share_a_cordon_and_a_drain(stack, cluster, admin):
    admin.require_ready_pods(3)  # Holds the drain up until both have asked.
    stack.publish("driver", "2")
    admin.apply(skyhook("kernel", {"kernel": package(interrupt=REBOOT)}, nodeSelectors=on_node("node2")))
    admin.wait("a cordon", admin.cordoned_nodes)
    stack.roll(nodeSelector=on_node("node2"), podDeletion=None)
    stack.wait_for_state("node2", "cordon-required")

    admin.require_ready_pods(2)
    stack.wait_for_state("node2", "upgrade-done")
    admin.wait_until_complete("kernel")

    assert admin.history.cordons == {"node2": 1}
    assert admin.reboots()["node2"] == 1
    assert stack.story("node2") == ["stop web", "gone web", *RESTART]
    assert cluster.api.get(f"{NODES}/node2")["spec"].get("unschedulable") is None


def test_an_admins_cordons_survive_and_buy_no_place_past_the_parallel_limit(stack, cluster):
    cluster.kubectl("cordon", "node1")
    stack.publish("driver", "2")
    stack.roll(paused=True)
    stack.wait_for_state("node3", "upgrade-required")
    cluster.kubectl("cordon", "node3")  # After it was queued.

    stack.roll()
    stack.wait_until_upgraded("2", cordoned={"node1", "node3"})

    assert stack.most_under_way == 1
