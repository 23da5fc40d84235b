import contextlib
import functools

import pytest

from tests.faults.judge import Change, Verdict
from tests.harness.manifests import REBOOT, SCRIPTS, package, skyhook
from tests.harness.real import admin_of, real_cluster
from tools.sandbox.api import NODES, PODS, Watch
from tools.sandbox.history import is_ready

WORKERS = {"node2", "node3"}
DIARY = "/var/log/attempts"
# Never ends while /run/stall is there, which a boot clears.
STEP = f"echo began >>{DIARY}; while [ -e /run/stall ]; do sleep 1; done; echo ended >>{DIARY}"


@pytest.fixture
def admin(tmp_path, binaries):
    with real_cluster(tmp_path, binaries) as cluster, admin_of(cluster, binaries) as admin:
        yield admin


@pytest.fixture
def verdict(admin):
    """Judges the history so far. The API server stays up, so its watches miss nothing."""
    changes = []

    def record(kind, event, item):
        changes.append(Change(int(item["metadata"]["resourceVersion"]), kind, item, event == "DELETED"))

    with contextlib.ExitStack() as watches:
        for kind, path in (("Node", NODES), ("Pod", PODS)):
            watches.callback(Watch(admin.cluster.api, path, functools.partial(record, kind)).close)
        start = max(change.revision for change in changes)
        yield lambda: Verdict(sorted(changes, key=lambda change: change.revision), start)


def test_a_node_that_loses_power_in_mid_step_keeps_its_share_and_does_the_step_again(admin, verdict):
    cluster = admin.cluster
    for node in WORKERS:
        cluster.on_node(node, "touch", "/run/stall", DIARY)
    workers = {
        "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [*WORKERS]}]
    }
    subject = package(SCRIPTS, interrupt=REBOOT, configMap={"apply.sh": STEP})
    admin.set_policy(maxUnavailable=1)
    admin.apply(skyhook("outage", {"subject": subject}, nodeSelectors=workers))

    (victim,) = admin.wait(
        "a step", lambda: [node for node in WORKERS if cluster.on_node(node, "cat", DIARY)]
    )
    (other,) = WORKERS - {victim}
    cluster.cut_power(victim)
    cluster.on_node(other, "rm", "/run/stall")
    admin.wait("the node to be missed", lambda: not is_ready(cluster.api.get(f"{NODES}/{victim}")))
    assert admin.cordoned_nodes() == {victim}
    cluster.power_on(victim)

    admin.wait_until_complete("outage")
    admin.wait("nothing to be left behind", lambda: not verdict().left_behind())
    assert not verdict().broken
    assert cluster.on_node(victim, "cat", DIARY).split() == ["began", "began", "ended"]
    assert cluster.on_node(other, "cat", DIARY).split() == ["began", "ended"]
    assert verdict().boots == {victim: 2, other: 1}
    assert verdict().cordons == verdict().interrupts == dict.fromkeys(WORKERS, 1)
    assert admin.reboots() == {"node1": 0, "node2": 1, "node3": 1}
