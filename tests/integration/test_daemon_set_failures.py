"""Upgrades of nodes that fail or are never started, with the real DaemonSet controller."""

import time

from tests.harness.admin import ALL_NODES
from tests.harness.daemon_sets import DEVICE_USERS, app, component, container
from tests.harness.manifests import on_node


def test_a_budget_that_allows_nothing_fails_the_node_and_leaves_its_driver(stack, admin):
    stack.add_user("trainer", "node1")
    stack.guard("trainer")
    drivers = stack.uids("driver")
    stack.publish("driver", "2")

    stack.roll(
        nodeSelector=on_node("node1"), podDeletion={**DEVICE_USERS, "force": True, "timeoutSeconds": 2}
    )

    message = stack.wait_for_trouble("node1", "EvictionFailed")
    assert "default/trainer" in message
    assert "budget" in message.lower()
    assert stack.uids("driver") == drivers
    assert not stack.story("node1")
    assert admin.cordoned_nodes() == {"node1"}


def test_a_bad_image_stops_at_one_node_and_a_corrected_one_finishes_unaided(stack, cluster, admin):
    stack.publish("driver", "missing")
    stack.roll(component("driver", timeoutSeconds=3))

    assert "ImagePullBackOff" in stack.wait_for_trouble("node1", "RestartTimeout")
    stack.wait_for_condition("Progressing", "^False MaxFailures")
    assert stack.tags() == {"node1": "missing", "node2": "1", "node3": "1"}
    assert "RestartTimeout" in admin.refit("why", "node1")
    assert "RestartTimeout" in cluster.kubectl("get", "events", "--field-selector=type=Warning")

    stack.publish("driver", "2")
    stack.wait_until_upgraded("2")
    assert admin.history.cordons == dict.fromkeys(ALL_NODES, 1)


def test_a_deadline_passes_though_no_operator_lives_as_long(stack, admin, operator):
    def has_failed():
        operator.kill()
        operator.start()
        time.sleep(1.5)
        return stack.states["node1"][-1] == "upgrade-failed"

    stack.publish("driver", "missing")
    stack.roll(component("driver", timeoutSeconds=4))

    admin.wait("the failure", has_failed)
    assert stack.restarts() == {"node1": 1}


def test_only_new_validators_pass_and_all_must_be_ready_within_one_deadline(stack, cluster, admin):
    def expect_timeout(cause):
        admin.wait(cause, lambda: cause in stack.wait_for_trouble("node1", "ValidationTimeout"))

    def retry():
        cluster.kubectl("annotate", "node", "node1", "request.refit.dev/accel=true")

    validator = {"app": "validator"}
    stack.add_user("validator", "node1", containers=[container()])
    stack.publish("driver", "2")
    stack.roll(
        nodeSelector=on_node("node1"), validation={"podSelector": app("validator"), "timeoutSeconds": 1}
    )
    expect_timeout("older than the restart")

    cluster.kubectl("delete", "pod", "validator")
    retry()
    expect_timeout("no pod of namespace default on the node matches")

    stack.add_pod("unready", "node1", validator, containers=[container(image="example.test/missing")])
    stack.add_pod("ready", "node1", validator)
    retry()
    expect_timeout("default/unready is not ready")

    cluster.kubectl("delete", "pod", "unready")
    stack.wait_for_state("node1", "upgrade-done")
    assert stack.restarts() == {"node1": 1}


def test_a_node_that_recovers_by_itself_is_validated_before_it_returns(stack, admin):
    stack.add("validator")
    stack.publish("driver", "missing")
    stack.roll(
        component("driver", timeoutSeconds=2),
        nodeSelector=on_node("node1"),
        validation={"podSelector": app("validator")},
    )
    stack.wait_for_trouble("node1", "RestartTimeout")
    admin.wait(
        "the new pod's status",
        lambda: "containerStatuses" in stack.pods("driver").get("node1", {}).get("status", {}),
    )

    name = stack.pods("driver")["node1"]["metadata"]["name"]
    stack.set_pod_status(
        name,
        phase="Running",
        conditions=[{"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}],
    )

    stack.wait_for_state("node1", "upgrade-done")
    assert stack.states["node1"][-4:-2] == ["upgrade-failed", "validation-required"]
    assert stack.story("node1")[-4:] == [
        "ready driver",
        "stop validator",
        "gone validator",
        "ready validator",
    ]


def test_skipped_nodes_and_those_whose_pod_would_not_return_are_left_and_reported(stack, cluster, admin):
    cluster.kubectl("label", "node", "node1", "refit.dev/rollout-skip=true")
    cluster.kubectl("taint", "node", "node2", "example.com/reserved:NoSchedule")
    stack.publish("driver", "2")

    stack.roll()
    stack.wait_for_state("node3", "upgrade-done")

    assert "refit.dev/rollout-skip" in stack.wait_for_trouble("node1", "Skipped")
    assert "example.com/reserved" in stack.wait_for_trouble("node2", "WouldNotReturn")
    stack.wait_for_condition("Ready", "^False Outdated")
    assert stack.restarts() == admin.history.cordons == {"node3": 1}
