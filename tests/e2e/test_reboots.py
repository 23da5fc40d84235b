import contextlib

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import ONE_AT_A_TIME, REBOOT, SCRIPTS, as_nodewright, on_node, package, skyhook
from tools.common import ToolError
from tools.images import VERSION
from tools.sandbox.install import NAMESPACE


def rebooting(name, **spec):
    """Gives systemd a variable, which it has only after a reboot."""
    example = package(
        "refit.local/examples/reboot", interrupt=REBOOT, configMap={"environment": f"TEST={name}\n"}
    )
    return skyhook(name, {"environment": example}, interruptionBudget=ONE_AT_A_TIME, **spec)


def kill_the_leader(cluster):
    """With SIGKILL, which deleting its pod would not send. Returns whether it was there to be killed."""
    with contextlib.suppress(ToolError, KeyError):
        lease = cluster.api.items(f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases")[0]
        name = lease["spec"]["holderIdentity"].partition("_")[0]
        pod = cluster.api.get(f"/api/v1/namespaces/{NAMESPACE}/pods/{name}")
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        kill = ["ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", container]
        cluster.on_node(pod["spec"]["nodeName"], *kill)
        return True
    return False


@pytest.mark.short
def test_a_reboot_goes_through_three_nodes_and_the_control_plane_one_at_a_time(admin, cluster):
    assert admin.refit("version").splitlines()[-1].endswith(VERSION)

    admin.apply(rebooting("plain"))
    admin.wait_until_complete("plain")

    admin.assert_rebooted_one_at_a_time()
    for node in ALL_NODES:
        assert "TEST=plain" in cluster.on_node(node, "systemctl", "show-environment").split()


def test_a_nodewright_reboots_three_nodes_one_at_a_time_and_keeps_its_logs(admin, cluster):
    admin.apply(as_nodewright(rebooting("wright")))
    admin.wait_until_complete("wright")

    admin.assert_rebooted_one_at_a_time()
    for node in ALL_NODES:
        assert "TEST=wright" in cluster.on_node(node, "systemctl", "show-environment").split()
    logs = admin.refit("package", "logs", "environment", "--nodewright=wright", "--stage=post-interrupt")
    assert all(node in logs for node in ALL_NODES)
    assert "environment.sh" in logs


def test_two_skyhooks_and_a_nodewright_of_one_interrupt_group_share_a_reboot(admin, cluster):
    def member(name):
        """Its post-interrupt passes only in a later boot than its config, as /run is emptied."""
        scripts = {
            "config.sh": f"touch /run/{name}-owed",
            "post_interrupt.sh": f"test ! -e /run/{name}-owed && touch /run/{name}-done",
        }
        subject = package(SCRIPTS, interrupt=REBOOT, configMap=scripts)
        return skyhook(name, {"subject": subject}, nodeSelectors=on_node("node2"))

    members = [member("fellow-a"), member("fellow-b"), as_nodewright(member("fellow-c"))]
    for manifest in members:
        manifest["metadata"]["annotations"] = {"refit.dev/interrupt-group": "boot"}
    admin.apply({"apiVersion": "v1", "kind": "List", "items": members})
    names = [manifest["metadata"]["name"] for manifest in members]
    admin.wait_until_complete(*names)

    assert admin.reboots() == {"node1": 0, "node2": 1, "node3": 0}
    assert admin.history.cordons == {"node2": 1}
    assert "erroring" not in admin.history.statuses
    assert {f"{name}-done" for name in names} <= set(cluster.on_node("node2", "ls", "/run").split())


def test_killing_the_leader_in_mid_rollout_repeats_no_reboot_and_breaks_no_budget(admin, cluster):
    moments = {
        "the first cordon": lambda: admin.history.cordons,
        "the first interrupt pod": lambda: admin.history.interrupt_pods,
        "the second reboot": lambda: sum(admin.reboots().values()) >= 2,
        "the third cordon": lambda: len(admin.history.cordons) == 3,
    }

    admin.apply(rebooting("killed"))
    for moment, has_come in moments.items():
        admin.wait(moment, has_come)
        admin.wait("a leader to kill", lambda: kill_the_leader(cluster))
    admin.wait_until_complete("killed")

    admin.assert_rebooted_one_at_a_time()


def test_a_cordon_that_the_admin_placed_first_outlasts_the_reboot(admin, cluster):
    cluster.kubectl("cordon", "node2")

    admin.apply(rebooting("cordoned", nodeSelectors=on_node("node2")))
    admin.wait_until_complete("cordoned", cordoned={"node2"})

    assert admin.reboots() == {"node1": 0, "node2": 1, "node3": 0}
    assert admin.history.cordons == {"node2": 1}
