"""Commands on real hosts."""

import json
import os
import time

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.operations import TASKS, assert_succeeds, custom, plugin, wait_for_end
from tests.harness.real import OPERATOR
from tools.sandbox.install import NAMESPACE


def on_node2(name, *scripts):
    selector = {"matchLabels": {"kubernetes.io/hostname": "node2"}}
    commands = [{"exec": {"command": ["sh", "-c", script]}} for script in scripts]
    return custom(name, *commands, nodeSelector=selector, disruption="Cordon")


def lines_on_node2(admin, path):
    return admin.cluster.on_node("node2", "sh", "-c", f"cat {path} 2>/dev/null || true").split()


def status_of_task(admin, operation):
    """The garbage collector may have yet to take the tasks of an earlier test."""
    (task,) = admin.cluster.api.items(f"{TASKS}?labelSelector=refit.dev/operation={operation}")
    return task["status"]


@pytest.mark.short
def test_run_prints_the_answer_of_each_node(admin):
    lines = admin.refit("run", "--all", "-y", "--", "uname", "-nr").splitlines()
    answers = {f"{node}: exit 0": f"  {node} {os.uname().release}" for node in ALL_NODES}
    assert dict(zip(lines[::2], lines[1::2], strict=True)) == answers
    assert not admin.history.cordons


def test_arguments_arrive_unchanged_and_output_cannot_steer_the_terminal(admin, binaries):
    words = ["two words", "'\"", "$(touch /expanded)", "$$ $(HOME)", "line\nbreak", "", "--all"]
    ran = admin.refit("run", "node2", "-y", "-o", "json", "--", "printf", "[%s]", *words)
    assert json.loads(ran)["nodes"][0]["output"] == "".join(f"[{word}]" for word in words) + "\n"

    script = r"printf '\033[2J\033]0;x\007\302\233\rnode3: exit 0\n'; seq 5000; exit 7"
    ran = plugin(admin.cluster, binaries, "run", "node2", "-y", "--", "sh", "-c", script)
    assert ran.returncode == 1
    heading, *lines = ran.stdout.splitlines()
    assert heading == "node2: exit 7"
    assert all(line.startswith("  ") and line.isprintable() for line in lines)
    assert lines[1:] == [f"  {number}" for number in range(1, 5001)]


def test_run_names_a_program_that_the_node_lacks(admin, binaries):
    ran = plugin(admin.cluster, binaries, "run", "node2", "-y", "--", "no-such-tool")
    assert ran.returncode == 1
    assert "the node has no no-such-tool in PATH" in ran.stdout


def test_a_command_runs_once_through_the_death_of_the_operator_and_the_api_server(admin):
    admin.apply(on_node2("once", "echo begun >>/once; until [ -e /go ]; do sleep 1; done"))
    admin.wait("the command to begin", lambda: lines_on_node2(admin, "/once"))
    admin.cluster.kubectl("delete", "pods", "-n", NAMESPACE, "-l", OPERATOR, "--force", "--grace-period=0")
    admin.cluster.on_node("node1", "pkill", "-KILL", "-x", "kube-apiserver")
    admin.cluster.on_node("node2", "touch", "/go")
    assert_succeeds(admin, "once")
    assert lines_on_node2(admin, "/once") == ["begun"]


def test_the_death_of_the_agent_is_interrupted_until_a_retry(admin):
    admin.apply(on_node2("cut", "echo begun >>/cut; [ -e /mended ] || sleep 600"))
    admin.wait("the command to begin", lambda: lines_on_node2(admin, "/cut"))
    admin.cluster.on_node("node2", "pkill", "-KILL", "-x", "refit-agent")
    assert wait_for_end(admin, "cut") == "Failed"
    assert status_of_task(admin, "cut")["errorReason"] == "Interrupted"
    assert admin.cordoned_nodes() == {"node2"}

    admin.cluster.on_node("node2", "touch", "/mended")
    admin.refit("operation", "retry", "cut")
    admin.wait("the node to be released", lambda: not admin.cordoned_nodes())
    assert lines_on_node2(admin, "/cut") == ["begun", "begun"]


def test_commands_share_a_pod_that_a_pause_and_a_failure_each_end(admin):
    def pods():
        return admin.cluster.api.items(
            f"/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=refit.dev/operation=shared"
        )

    def pause(paused):
        admin.cluster.kubectl(
            "patch", "operation", "shared", "--type=merge", "-p", json.dumps({"spec": {"paused": paused}})
        )

    def has_left_its_last_command():
        return "terminated" in pods()[0]["status"]["containerStatuses"][-1]["state"]

    scripts = [
        "echo 1 >>/shared; seq 5000; until [ -e /shared-go ]; do sleep 0.2; done",
        "echo 2 >>/shared; seq 5000",
        "echo 3 >>/shared; echo third; [ -e /shared-mended ]",
        "echo 4 >>/shared",
        "echo 5 >>/shared",
    ]
    admin.apply(on_node2("shared", *scripts))
    admin.wait("the first command to begin", lambda: lines_on_node2(admin, "/shared"))
    assert [len(pod["spec"]["containers"]) for pod in pods()] == [5]

    asked = time.monotonic()
    pause(True)
    admin.wait("the waiting commands to leave", has_left_its_last_command)
    print(f"the pause was seen to have taken hold after {time.monotonic() - asked:.1f} s")
    admin.cluster.on_node("node2", "touch", "/shared-go")
    admin.wait("the task to pause", lambda: status_of_task(admin, "shared")["phase"] == "Paused")
    assert lines_on_node2(admin, "/shared") == ["1"]
    tail = status_of_task(admin, "shared")["results"][0]["output"]
    assert len(tail) > 1500 and tail.endswith("\n5000\n")

    pause(False)
    assert wait_for_end(admin, "shared") == "Failed"
    admin.wait("the pod to end", lambda: [pod["status"]["phase"] for pod in pods()] == ["Failed"])
    assert lines_on_node2(admin, "/shared") == ["1", "2", "3"]
    logs = admin.refit("operation", "logs", "shared")
    assert "command 2 (exec), attempt 1: exit 0\n  1\n  2\n" in logs
    assert logs.endswith("command 3 (exec), attempt 1: exit 1\n  third\n")

    admin.cluster.on_node("node2", "touch", "/shared-mended")
    admin.refit("operation", "retry", "shared")
    admin.wait("the node to be released", lambda: not admin.cordoned_nodes())
    assert lines_on_node2(admin, "/shared") == ["1", "2", "3", "3", "4", "5"]


def test_a_reboot_is_one_boot_on_a_drained_node(admin):
    selector = {"matchLabels": {"kubernetes.io/hostname": "node3"}}
    admin.apply(custom("boot", {"reboot": {}}, {"exec": {"command": ["true"]}}, nodeSelector=selector))
    assert_succeeds(admin, "boot")
    assert admin.reboots() == {"node1": 0, "node2": 0, "node3": 1}
    assert admin.history.fewest_ready >= 2
    assert not admin.cordoned_nodes()


def test_a_reboot_happens_once_though_the_journal_does_not_outlast_it(admin):
    forget = "mkdir -p /var/lib/refit && mount -t tmpfs tmpfs /var/lib/refit"
    admin.cluster.on_node("node3", "sh", "-c", forget)
    selector = {"matchLabels": {"kubernetes.io/hostname": "node3"}}
    admin.apply(custom("forgotten", {"reboot": {}}, nodeSelector=selector))
    assert_succeeds(admin, "forgotten")
    assert admin.reboots() == {"node1": 0, "node2": 0, "node3": 1}


def test_a_node_under_ones_own_hold_is_rebooted_and_stays_held(admin):
    admin.refit("node", "hold", "node3", "--reason", "firmware", "--timeout", "3m")
    try:
        assert admin.refit("node", "reboot", "node3", "-y", "--timeout", "5m") == "node3: rebooted\n"
        assert admin.reboots()["node3"] == 1
        assert admin.cordoned_nodes() == {"node3"}
    finally:
        admin.refit("node", "release", "node3")
    admin.wait("the uncordon", lambda: not admin.cordoned_nodes())
    assert admin.history.cordons == {"node3": 1}
