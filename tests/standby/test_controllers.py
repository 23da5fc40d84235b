"""Standbys under the real attach/detach controller and scheduler."""

import contextlib
import time

import pytest

from tests.harness.admin import ALL_NODES
from tests.harness.manifests import node_hold
from tests.harness.standbys import leftovers
from tools.common import wait_for
from tools.sandbox.api import NODE_HOLDS, STORAGE, Watch
from tools.sandbox.disks.storage import (
    CLAIMS,
    DEFAULT_PODS,
    STANDBY_VOLUMES,
    STATEFUL_SETS,
    VOLUMES,
    pod_spec,
)


def add_pod(storage, name, *disks, **spec):
    storage.api.create(DEFAULT_PODS, {"metadata": {"name": name}, "spec": pod_spec(*disks, **spec)})
    return storage.wait_until_ready(name)


def on(node):
    return {"kubernetes.io/hostname": node}


def calls(attacher, disk, node):
    return [call.verb for call in attacher.calls if (call.disk, call.node) == (disk, node)]


def uid(item):
    return item["metadata"]["uid"]


@pytest.mark.parametrize("when", ["BeforeDrain", "Always"])
def test_a_drain_moves_a_pod_to_its_standby_and_it_waits_for_no_attach_call(storage, attacher, when):
    home = storage.add_database("db")
    storage.keep_standbys("db", when=when)
    storage.cluster.kubectl("wait", "--for=condition=Ready", "standbyvolume/db")
    evictions = []

    def note(_, pod):
        if "deletionTimestamp" in pod["metadata"]:
            evictions.append(time.monotonic())

    with contextlib.closing(Watch(storage.api, DEFAULT_PODS, note)):
        storage.api.create(NODE_HOLDS, node_hold("repair", nodeName=home))
        moved_to = storage.wait_until_ready("db-0", away_from=home)

    (attach,) = [call for call in attacher.calls if call.node == moved_to]
    assert attach.began + attacher.seconds < evictions[0]
    assert moved_to in storage.made_by_refit("db")
    assert calls(attacher, "db", home) == ["attach", "detach"]
    if when == "Always":
        assert set(storage.wait_for_standbys("db", 2)) == set(ALL_NODES) - {home}


def test_a_restarted_controller_manager_keeps_inline_standbys_and_block_ones_come_back(storage, attacher):
    for node in ALL_NODES:
        storage.api.delete(f"{STORAGE}/csinodes/{node}")
        storage.add_to_node(node)
    first = {}
    for disk in ("db", "raw"):
        storage.add_database(disk)
        storage.keep_standbys(disk)
        (node,) = storage.wait_for_standbys(disk)
        first[disk] = storage.made_by_refit(disk)[node]

    storage.cluster.controller_manager.kill()
    storage.cluster.controller_manager.start()

    def is_replaced():
        # It takes a volume to be mounted until it hears from the node.
        storage.cluster.kubectl("annotate", "nodes", "--all", "--overwrite", f"heartbeat={time.time()}")
        return any(uid(each) != uid(first["raw"]) for each in storage.made_by_refit("raw").values())

    wait_for("another Block standby", is_replaced, 120, every=1)
    storage.wait_for_standbys("raw")
    assert list(storage.made_by_refit("db").values()) == [first["db"]]
    assert "detach" not in [call.verb for call in attacher.calls if call.disk == "db"]


def test_a_pod_that_is_bound_during_the_release_delay_keeps_the_attachment(storage, attacher):
    storage.add_database("db", access="ReadWriteMany")
    storage.keep_standbys("db", replicas=2)
    used, unused = storage.wait_for_standbys("db", 2)

    storage.api.delete(f"{STANDBY_VOLUMES}/db")
    wait_for("the labels to go", lambda: not storage.steered_to("db"))
    add_pod(storage, "guest", "db", nodeSelector=on(used))
    wait_for("the other standby to go", lambda: unused not in storage.made_by_refit("db"), 120)

    assert "deletionTimestamp" not in storage.made_by_refit("db")[used]["metadata"]
    assert calls(attacher, "db", used) == ["attach"]


def test_a_pod_sent_elsewhere_starts_though_the_standby_had_the_last_attachment(storage, attacher):
    attacher.most = 2
    home = storage.add_database("db", access="ReadWriteMany")
    storage.api.patch(f"{VOLUMES}/db", {"metadata": {"annotations": {"refit.dev/max-attachments": "2"}}})
    storage.keep_standbys("db")
    (standby,) = storage.wait_for_standbys("db")
    (elsewhere,) = set(ALL_NODES) - {home, standby}

    assert add_pod(storage, "guest", "db", nodeSelector=on(elsewhere)) == elsewhere

    assert calls(attacher, "db", standby) == ["attach", "detach"]
    assert calls(attacher, "db", home) == ["attach"]


def test_a_pod_that_needs_a_standbys_slot_starts_and_the_standby_moves(storage, attacher):
    home = storage.add_database("db")
    storage.keep_standbys("db")
    (standby,) = storage.wait_for_standbys("db")
    for disk in ("data", "log"):
        storage.add_disk(disk)

    assert add_pod(storage, "greedy", "data", "log", nodeSelector=on(standby)) == standby

    wait_for("the standby to go", lambda: standby not in storage.made_by_refit("db"))
    assert set(storage.wait_for_standbys("db")) == set(ALL_NODES) - {home, standby}


def test_pods_are_steered_and_start_unsteered_while_the_webhook_is_down(storage, operator):
    storage.add_disk("db", access="ReadWriteMany")
    storage.keep_standbys("db")
    add_pod(storage, "steered", "db")

    operator.kill()
    add_pod(storage, "unsteered", "db")
    operator.start()

    assert "standby.refit.dev/" in str(storage.api.get(f"{DEFAULT_PODS}/steered")["spec"]["affinity"])
    assert "affinity" not in storage.api.get(f"{DEFAULT_PODS}/unsteered")["spec"]


def test_without_the_admins_annotation_nothing_is_attached_and_no_drain_waits(storage, attacher):
    home = storage.add_database("db", storage_class="plain")
    storage.keep_standbys("db", prepareTimeoutSeconds=600)
    reason = "--for=jsonpath={.status.conditions[0].reason}=NotShareable"
    storage.cluster.kubectl("wait", reason, "standbyvolume/db")

    storage.api.create(NODE_HOLDS, node_hold("repair", nodeName=home))
    moved_to = storage.wait_until_ready("db-0", away_from=home)

    assert [call[:3] for call in attacher.calls] == [
        ("attach", "db", home),
        ("detach", "db", home),
        ("attach", "db", moved_to),
    ]
    assert not storage.made_by_refit("db")
    assert not leftovers(storage)


@pytest.mark.parametrize("ending", ["idle", "claim", "object"])
def test_nothing_is_left_though_the_operator_is_killed_after_each_write(storage, operator, ending):
    storage.add_database("db")
    storage.keep_standbys("db", replicas=2, idleSeconds=1 if ending == "idle" else 3600)
    storage.wait_for_standbys("db", 2)
    assert len(leftovers(storage)) == 6

    def writes():
        kinds = [write["objectRef"]["resource"] for write in storage.cluster.operator_writes()]
        return sum(kind in ("nodes", "volumeattachments", "persistentvolumeclaims") for kind in kinds)

    written, kills = writes(), 0
    if ending == "object":
        storage.api.delete(f"{STANDBY_VOLUMES}/db")
    else:
        storage.api.delete(f"{STATEFUL_SETS}/db")
    if ending == "claim":
        storage.api.delete(f"{CLAIMS}/db")
    while leftovers(storage):
        wait_for("the next write", lambda written=written: writes() > written, 120, every=0.002)
        operator.kill()
        written, kills = writes(), kills + 1
        operator.start()
        time.sleep(0.05)

    assert kills >= 3
