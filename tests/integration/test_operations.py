"""Operations against a real API server: their schemas, the operator's rights, and garbage collection."""

import json

import pytest

from tests.harness.operations import OPERATIONS, TASKS, assert_succeeds, custom, operation, wait_for_end
from tools.common import ToolError
from tools.images import EXAMPLES
from tools.sandbox.api import ApiError

PASS = {"pass": {}}
UPGRADE = {"kubernetesVersion": "v1.34.3", "binaries": {"command": ["install"]}}


@pytest.fixture(autouse=True)
def no_operations_afterwards(control_plane):
    yield
    control_plane.api.delete(OPERATIONS)


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        (operation("x"), "exactly one"),
        (operation("x", upgrade=UPGRADE, renewCertificates={}), "exactly one"),
        (operation("x", renewCertificates={}, executionMode="Dryrun"), "executionMode"),
        (operation("x", upgrade={**UPGRADE, "kubernetesVersion": "1.34"}), "kubernetesVersion"),
        (operation("x", upgrade={**UPGRADE, "binaries": {}}), "binaries"),
        (custom("x"), "commands"),
        (custom("x", {"pass": {}, "reboot": {}}), "exactly one"),
        (custom("x", {"exec": {"command": []}}), "exec.command"),
        (custom("x", PASS, nodeFilter="head"), "nodeFilter"),
        (custom("x", {"reboot": {}}, disruption="None"), "reboot"),
        (custom("x", PASS, continueOnFailure=True), "continueOnFailure"),
        (custom("x", PASS, maxParallel=3), "Parallel"),
        (custom("x" * 64, PASS), "63"),
    ],
)
def test_the_schema_refuses_a_mistake(control_plane, manifest, complaint):
    with pytest.raises(ApiError, match=complaint):
        control_plane.api.create(f"{OPERATIONS}?dryRun=All", manifest)


def test_the_examples_are_accepted(control_plane):
    made = control_plane.kubectl("apply", "--dry-run=server", "--filename", EXAMPLES / "operations")
    assert made.count("created") == 3


def test_only_what_steers_an_operation_can_be_changed(control_plane):
    def change(**spec):
        control_plane.kubectl(
            "patch", "operation", "x", "--type=merge", "--patch", json.dumps({"spec": spec})
        )

    control_plane.api.create(OPERATIONS, operation("x", upgrade=UPGRADE))
    change(paused=True, executionMode="Controlled")
    for spec in ({"executionMode": "DryRun"}, {"upgrade": {"kubernetesVersion": "v1.35.0"}}):
        with pytest.raises(ToolError, match="is invalid"):
            change(**spec)


def test_a_failed_task_is_skipped_and_deletion_leaves_nothing(admin):
    admin.apply(custom("job", {"fail": {}}, PASS, nodeFilter="Head"))
    assert wait_for_end(admin, "job") == "Failed"
    assert admin.cordoned_nodes() == {"node1"}
    assert "it always fails" in admin.cluster.kubectl("get", "runtimetasks", "--output=wide")

    admin.refit("operation", "skip", "job", "--node", "node1")
    admin.refit("rollout", "status", "operation/job")
    assert_succeeds(admin, "job")
    assert not admin.cordoned_nodes()
    admin.cluster.kubectl("delete", "operation", "job")
    admin.wait("the tasks to go", lambda: not admin.cluster.api.items(TASKS))
