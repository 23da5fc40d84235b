"""Triggers, release commands and verification on real hosts."""

import json

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import SCRIPTS, on_node, on_node3, trigger
from tests.harness.operations import plugin
from tools.sandbox.api import NODES, STRATEGIC_PATCH, TRIGGERS

REBOOT = {"reboot": {}}


def shell(line):
    return {"exec": {"command": ["sh", "-c", line]}}


def told(admin, name, kind):
    conditions = admin.cluster.api.get(f"{TRIGGERS}/{name}").get("status", {}).get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def report(cluster, node, status):
    condition = {"type": "GpuHealthy", "status": status}
    cluster.api.patch(f"{NODES}/{node}/status", {"status": {"conditions": [condition]}}, STRATEGIC_PATCH)


def test_a_sentinel_on_all_three_reboots_them_one_at_a_time_once_each(admin, cluster):
    admin.apply(trigger("reboot-required", {"hostFile": "/var/run/reboot-required"}, REBOOT))
    admin.refit("rollout", "status", "trigger/reboot-required", "--timeout=3m")

    for node in ALL_NODES:
        cluster.on_node(node, "touch", "/var/run/reboot-required")
    admin.wait("three reboots", lambda: all(admin.reboots().values()))
    admin.wait("the last node", lambda: told(admin, "reboot-required", "Ready")["status"] == "True")

    assert admin.reboots() == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.cordons == dict.fromkeys(ALL_NODES, 1)
    assert admin.history.most_out == 1
    assert not admin.cordoned_nodes()


def test_a_condition_leads_through_two_attempts_to_a_node_that_waits_for_a_person(admin, cluster):
    when = {"condition": {"type": "GpuHealthy", "status": "False", "for": "2s"}}
    admin.apply(trigger("gpu", when, shell("echo reset >>/resets"), REBOOT, settle="3s"))

    report(cluster, "node2", "False")
    admin.wait("the call for a person", lambda: told(admin, "gpu", "NeedsPerson"))

    assert cluster.on_node("node2", "cat", "/resets") == "reset\n"
    assert admin.reboots()["node2"] == 1
    assert admin.history.cordons == {"node2": 1}
    assert "kubectl refit node return node2" in admin.refit("why", "node2")
    admin.refit("node", "return", "node2")
    admin.wait("the node's return", lambda: not admin.cordoned_nodes())
    report(cluster, "node2", "True")


@pytest.mark.short
def test_a_probe_whose_program_is_missing_is_an_error_and_disturbs_nothing(admin):
    when = {"hostCommand": {"command": ["needs-restarting", "-r"]}}
    admin.apply(trigger("broken", when, REBOOT, nodeSelector=on_node("node3")))

    failing = admin.wait("the error", lambda: told(admin, "broken", "ProbeFailing"))

    assert failing["message"] == "node node3: the node has no needs-restarting in PATH"
    assert not admin.history.cordons


def test_a_release_command_keeps_the_node_until_it_passes(admin, cluster):
    admin.set_policy(release={"commands": [shell("echo the GPU is gone; test -e /gpu")]})
    admin.refit("node", "hold", "node3", "--reason=a new card", "--cordon-only")
    admin.refit("node", "release", "node3")

    admin.wait("the failure", lambda: "ReleaseCommandFailed" in admin.refit("why", "node3"))
    assert "the GPU is gone" in admin.refit("why", "node3")
    assert admin.cordoned_nodes() == {"node3"}

    cluster.on_node("node3", "touch", "/gpu")
    admin.refit("node", "retry", "node3")
    admin.wait("the node's return", lambda: not admin.cordoned_nodes())


@pytest.mark.short
def test_verify_finds_an_edited_file_and_a_rerun_mends_it(admin, cluster, binaries):
    files = {"config.sh": "echo tuned >/etc/tuned", "config_check.sh": "grep -x tuned /etc/tuned"}
    admin.apply(on_node3("tuning", SCRIPTS, configMap=files))
    admin.wait_until_complete("tuning")
    assert admin.refit("verify", "tuning") == "0 of 1 verified have drifted.\n"

    cluster.on_node("node3", "sh", "-c", "echo edited >/etc/tuned")
    ran = plugin(cluster, binaries, "verify", "tuning", "-o", "json")

    assert ran.returncode == 2
    (drift,) = json.loads(ran.stdout)["nodes"]["node3"]["drift"]
    assert drift.startswith("subject: config-check step")
    assert cluster.on_node("node3", "cat", "/etc/tuned") == "edited\n"
    assert not admin.history.cordons

    admin.refit("package", "rerun", "subject", "--skyhook=tuning", "--node=node3", "-y")
    admin.wait("the rerun", lambda: cluster.on_node("node3", "cat", "/etc/tuned") == "tuned\n")
    admin.wait_until_complete("tuning")
    assert admin.refit("verify", "tuning") == "0 of 1 verified have drifted.\n"
