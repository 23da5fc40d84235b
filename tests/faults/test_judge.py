"""The judge can fail: each way of breaking a promise is written out as a history, and must be caught."""

import pytest

from tests.faults.judge import HOLD, INTERRUPT, Change, Verdict

READY = [{"type": "Ready", "status": "True"}]


def node(name, held=False, boot="first"):
    return "Node", {
        "metadata": {"name": name, "annotations": {HOLD: "{}"} if held else {}},
        "spec": {"unschedulable": held},
        "status": {"conditions": READY, "nodeInfo": {"bootID": boot}},
    }


def web(on, **metadata):
    metadata |= {"uid": on, "labels": {"app": "web"}}
    return "Pod", {"metadata": metadata, "spec": {"nodeName": on}, "status": {"conditions": READY}}


def evicted(on):
    return web(on, deletionTimestamp="now")


FLEET = [*map(node, "abc"), *map(web, "abc")]
CORDON = node("a", held=True)
REBOOT = (
    "Pod",
    {
        "metadata": {"name": "reboot", "namespace": "skyhook", "uid": "r", "labels": {INTERRUPT: "True"}},
        "spec": {"nodeName": "a", "hostPID": True},
    },
)


def verdict_on(*steps):
    changes = [Change(revision, *step) for revision, step in enumerate([*FLEET, *steps], 1)]
    return Verdict(changes, start=len(FLEET))


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([CORDON, node("b", held=True)], "too many nodes are out"),
        ([evicted("a"), CORDON], "evicted from a without a cordon"),
        ([CORDON, evicted("a"), evicted("b")], "too few pods"),
        ([CORDON, evicted("a"), REBOOT], "before it was drained"),
        ([CORDON, node("a")], "uncordoned before it was back"),
        ([node("a", boot="second")], "booted without a cordon"),
    ],
)
def test_a_broken_promise_is_named(steps, complaint):
    assert complaint in "\n".join(verdict_on(*steps).broken)


def test_what_is_left_behind_is_named():
    assert set(verdict_on(CORDON, REBOOT).left_behind()) == {"the cordon on a", f"{HOLD} on a", "reboot"}
