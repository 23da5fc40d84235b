"""The plugin as a process, and as a user with few rights: signals, roles, and the manual's recipes."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess

import pytest

from tests.harness.manifests import package, skyhook
from tests.harness.operations import OPERATIONS, TASKS, assert_succeeds, custom
from tools.common import REPOSITORY, run, write
from tools.sandbox.install import CHART, NAMESPACE

STEP_PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
ADDRESS = re.compile(r":(\d+)/#token=(\w+)")
READING = (
    ("plan",),
    ("status",),
    ("inventory",),
    ("history",),
    ("why", "node1"),
    ("rollout", "status", "tuning"),
    ("rollout", "status", "operation/job"),
    ("node", "status"),
    ("node", "list", "--skyhook=tuning"),
    ("package", "status", "subject", "--skyhook=tuning"),
    ("package", "logs", "subject", "--skyhook=tuning"),
    ("operation", "status", "job"),
    ("operation", "logs", "job"),
    ("version",),
)


@pytest.fixture
def environment(admin, binaries):
    """A shell's, with kubectl and the plugin."""
    cluster = admin.cluster
    yield {
        "PATH": f"{binaries}:{cluster.programs}:{os.environ['PATH']}",
        "KUBECONFIG": str(cluster.kubeconfig),
        "KUBECACHEDIR": f"{cluster.folder}/cache",
    }
    cluster.api.delete(OPERATIONS)
    cluster.api.delete(STEP_PODS, {"gracePeriodSeconds": 0})


def start(environment, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["kubectl", "refit", *arguments], env=environment, text=True, **pipes)


def follow_manual(environment, folder, *markers):
    """Runs, in one shell, the blocks of docs/commands.md that hold these words."""
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/commands.md").read_text(), re.DOTALL)
    script = "".join(next(block for block in blocks if marker in block) for marker in markers)
    return run(
        "env", *(f"{name}={value}" for name, value in environment.items()), "sh", "-ec", script, cwd=folder
    )


def assert_serves_the_dashboard(environment, user):
    with start(environment, "dashboard", "--port=0", f"--as={user}") as plugin:
        try:
            port, token = next(filter(None, map(ADDRESS.search, plugin.stdout))).groups()
            for path, word in (("status", "node1"), ("history/1h", '"warnings":[]'), ("why/node1", "node1")):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:
                    connection.request("GET", f"/api/{path}", headers={"Authorization": f"Bearer {token}"})
                    answer = connection.getresponse()
                    assert answer.status == 200 and word in answer.read().decode(), path
        finally:
            plugin.terminate()


def assert_reads_everything(admin, environment, user):
    admin.apply(skyhook("tuning", {"subject": package()}))
    admin.apply(custom("job", {"pass": {}}, disruption="None"))
    admin.wait_until_complete("tuning")
    assert_succeeds(admin, "job")
    for arguments in READING:
        plugin = start(environment, *arguments, f"--as={user}")
        out, err = plugin.communicate(timeout=120)
        assert plugin.returncode == 0 and "forbidden" not in out + err, (arguments, out, err)
    assert_serves_the_dashboard(environment, user)
    ask = ("auth", "can-i", f"--as={user}", f"--namespace={NAMESPACE}")
    # Simulated kubelets serve no logs, so this right is asked for by name.
    assert admin.cluster.kubectl(*ask, "get", "pods", "--subresource=log").strip() == "yes"
    rights = admin.cluster.kubectl(*ask, "--list", "--no-headers").splitlines()
    assert not [
        line
        for line in rights
        if re.search("secrets|create|update|patch|delete", line) and "selfsubject" not in line
    ]


def test_the_charts_viewer_runs_every_command_that_only_reads(admin, environment):
    cluster = admin.cluster
    template = (
        "template",
        "refit",
        CHART,
        f"--namespace={NAMESPACE}",
        "--show-only=templates/user-rbac.yaml",
    )
    cluster.kubectl(
        "apply", "--filename=-", stdin=cluster.helm(*template, "--set=rbac.createSkyhookViewerRole=true")
    )
    cluster.kubectl(
        "create", "clusterrolebinding", "viewer", "--clusterrole=refit-skyhook-viewer", "--user=viewer"
    )
    assert_reads_everything(admin, environment, "viewer")


def test_so_do_the_manuals_roles(admin, environment, tmp_path):
    follow_manual(environment, tmp_path, "kinds=nodes", "create clusterrole")
    kubectl = admin.cluster.kubectl
    kubectl("create", "clusterrolebinding", "manual", "--clusterrole=refit-reader", "--user=manual")
    for namespace in (NAMESPACE, "kube-system"):
        kubectl("create", "rolebinding", "manual", "--role=refit-reader", "--user=manual", "-n", namespace)
    assert_reads_everything(admin, environment, "manual")


def test_the_manuals_snapshot_works_without_kubeadm(environment, tmp_path):
    write(tmp_path / "change.yaml", json.dumps(skyhook("tuning", {"subject": package()})))
    assert "all of it can finish" in follow_manual(environment, tmp_path, "kinds=nodes", "--snapshot")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM], ids=lambda each: each.name)
def test_a_signal_ends_run_with_the_truth_and_no_operation(admin, environment, number):
    api = admin.cluster.api
    plugin = start(environment, "run", "--all", "--parallel=1", "--confirm", "--", "sleep", "600")
    admin.wait(
        "the command to run",
        lambda: [pod for pod in api.items(STEP_PODS) if pod["status"]["phase"] == "Running"],
    )
    plugin.send_signal(number)
    admin.wait(
        "the plugin to act", lambda: plugin.poll() is not None or "Controlled" in str(api.items(OPERATIONS))
    )
    plugin.send_signal(number)  # A terminal that closes sends two.
    out, err = plugin.communicate(timeout=120)
    assert plugin.returncode == 130, err
    assert "node1: still running" in out and "node2: not run" in out
    assert not api.items(OPERATIONS)
    admin.wait("the tasks to go", lambda: not api.items(TASKS))


def test_run_names_a_quota_and_ends_at_its_timeout(admin, environment):
    quota = ("quota", "none", f"--namespace={NAMESPACE}")
    admin.cluster.kubectl("create", *quota, "--hard=pods=0")
    try:
        plugin = start(environment, "run", "--all", "--timeout=5s", "--confirm", "--", "true")
        try:
            out, err = plugin.communicate(timeout=60)
        finally:
            plugin.kill()
    finally:
        admin.cluster.kubectl("delete", *quota)
    assert plugin.returncode == 1
    assert re.search("Waiting: .*quota", err) and re.search("node3: not run: .*quota", out), out + err


def test_pause_all_is_stored_and_resume_all_removes_it(admin):
    for _ in range(2):
        admin.refit("pause", "--all", "--confirm")
    assert admin.cluster.kubectl("get", "maintenancepolicies", "--output=jsonpath={..spec.paused}") == "true"
    admin.refit("resume", "--all", "--confirm")
    assert not admin.cluster.kubectl("get", "maintenancepolicies", "--output=name")
